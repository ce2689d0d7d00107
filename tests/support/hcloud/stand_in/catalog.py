"""What is on sale. The names are Hetzner's; the prices and dates are made up."""

from decimal import Decimal

from errors import Json

LONG_AGO = "2020-01-01T00:00:00+00:00"
WITHDRAWN = {"announced": LONG_AGO, "unavailable_after": "2020-04-01T00:00:00+00:00"}
ANNOUNCED = {"announced": LONG_AGO, "unavailable_after": "2099-01-01T00:00:00+00:00"}

LOCATIONS = [
    {"id": number, "name": name, "description": city, "country": country, "city": city,
     "latitude": 50.0, "longitude": 10.0, "network_zone": zone}
    for number, (name, city, country, zone) in enumerate([
        ("fsn1", "Falkenstein", "DE", "eu-central"),
        ("nbg1", "Nuremberg", "DE", "eu-central"),
        ("hel1", "Helsinki", "FI", "eu-central"),
        ("ash", "Ashburn, VA", "US", "us-east"),
    ], 1)
]
EUROPE = ["fsn1", "nbg1", "hel1"]
EVERYWHERE = EUROPE + ["ash"]


def price(net: Decimal | str) -> Json:
    return {"net": f"{Decimal(net):.10f}", "gross": f"{Decimal(net) * Decimal('1.19'):.16f}"}


def rent(location: str, monthly: Decimal) -> Json:
    return {"location": location, "price_hourly": price(monthly / 625), "price_monthly": price(monthly)}


def server_type(number: int, name: str, cores: int, monthly: int, places: list[str], ending: Json) -> Json:
    traffic = {"included_traffic": 20 * 2**40, "price_per_tb_traffic": price("1")}
    return {
        "id": number, "name": name, "description": name.upper(), "category": "regular_purpose",
        "cores": cores, "memory": 2.0 * cores, "disk": 20 * cores, "storage_type": "local", "cpu_type": "shared",
        "architecture": "arm" if name.startswith("cax") else "x86",
        "deprecated": len(ending) == len(places),
        "deprecation": ending[places[0]] if len(ending) == len(places) else None,
        "prices": [rent(place, Decimal(monthly + (place == "ash"))) | traffic for place in places],
        "locations": [
            {"id": place["id"], "name": place["name"], "recommended": False, "deprecation": ending.get(place["name"]),
             "available": ending.get(place["name"]) is not WITHDRAWN}
            for place in LOCATIONS if place["name"] in places
        ],
    }


def server_types() -> list[Json]:
    return [
        server_type(22, "cpx11", 2, 5, EVERYWHERE, {}),
        server_type(23, "cpx21", 3, 10, EVERYWHERE, {}),
        server_type(24, "cpx31", 4, 15, EVERYWHERE, {"fsn1": ANNOUNCED, "nbg1": WITHDRAWN}),
        server_type(45, "cax11", 2, 4, EUROPE, {}),
        server_type(96, "ccx13", 2, 12, EVERYWHERE, {}),
        server_type(104, "cx22", 2, 4, EUROPE, dict.fromkeys(EUROPE, WITHDRAWN)),
        server_type(109, "cpx22", 2, 8, EUROPE, {}),
        server_type(110, "cpx32", 4, 14, EUROPE, {}),
        server_type(114, "cx23", 2, 3, EUROPE, {}),
        server_type(115, "cx33", 4, 6, EUROPE, {}),
    ]


def image(number: int, name: str | None, architecture: str) -> Json:
    flavor, _, version = (name or "unknown").partition("-")
    return {
        "id": number, "name": name, "description": name or "a snapshot", "architecture": architecture,
        "type": "system" if name else "snapshot", "status": "available", "created": LONG_AGO, "created_from": None,
        "bound_to": None, "deleted": None,
        "deprecation": {"announced": LONG_AGO, "unavailable_after": LONG_AGO} if name == "ubuntu-20.04" else None,
        "disk_size": 5, "image_size": None, "os_flavor": flavor, "os_version": version or None,
        "labels": {}, "protection": {"delete": False}, "rapid_deploy": True,
    }


def images() -> list[Json]:
    both = ["ubuntu-22.04", "ubuntu-24.04", "debian-12", "debian-13"]
    pairs = [(name, architecture) for name in both for architecture in ("arm", "x86")]
    return [image(number, *pair) for number, pair in enumerate(pairs + [("ubuntu-20.04", "x86"), (None, "x86")], 1001)]


def pricing(types: list[Json]) -> Json:
    return {
        "currency": "EUR", "vat_rate": "19.000000",
        "server_types": [{key: one[key] for key in ("id", "name", "prices")} for one in types],
        "primary_ips": [{"type": "ipv4", "prices": [rent(place, Decimal("0.5")) for place in EVERYWHERE]}],
        "volume": {"price_per_gb_month": price("0.044")}, "image": {"price_per_gb_month": price("0.011")},
        "server_backup": {"percentage": "20.000000"}, "floating_ips": [], "load_balancer_types": [],
        "floating_ip": {"price_monthly": price("3")},
    }
