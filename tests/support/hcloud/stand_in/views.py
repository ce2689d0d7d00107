"""Resources with the fields that follow from other resources."""

from errors import Json
from listing import selector
from project import Project


def targets(project: Project, entry: Json) -> list[Json]:
    """The servers that one entry of a firewall's `applied_to` covers."""
    if entry["type"] == "server":
        return [server for server in project.servers() if server["id"] == entry["server"]["id"]]
    matches = selector(entry["label_selector"]["selector"])
    return [server for server in project.servers() if matches(server["labels"])]


def covers(entry: Json, server: Json) -> bool:
    if entry["type"] == "server":
        return bool(entry["server"]["id"] == server["id"])
    return selector(entry["label_selector"]["selector"])(server["labels"])


def firewalls_of(project: Project, server: Json) -> list[Json]:
    return [one for one in project.items["firewalls"] if any(covers(entry, server) for entry in one["applied_to"])]


def view(project: Project, kind: str, resource: Json) -> Json:
    if kind == "servers":
        group = project.find("placement_groups", resource["_placement_group"] or 0)
        firewalls = [{"id": one["id"], "status": "applied"} for one in firewalls_of(project, resource)]
        return resource | {
            "volumes": [volume["id"] for volume in project.volumes_of(resource)],
            "placement_group": view(project, "placement_groups", group) if group else None,
            "public_net": resource["public_net"] | {"firewalls": firewalls},
        }
    if kind == "placement_groups":
        members = [server["id"] for server in project.servers() if server["_placement_group"] == resource["id"]]
        return resource | {"servers": members}
    if kind == "firewalls":
        return resource | {"applied_to": [entry_view(project, entry) for entry in resource["applied_to"]]}
    return resource


def entry_view(project: Project, entry: Json) -> Json:
    if entry["type"] == "server":
        return entry
    covered = [{"type": "server", "server": {"id": server["id"]}} for server in targets(project, entry)]
    return entry | {"applied_to_resources": covered}


def hook_event(project: Project, server: Json, volume: Json | None = None) -> Json:
    firewalls = firewalls_of(project, server)
    return {
        "id": server["id"], "name": server["name"], "address": (server["public_net"]["ipv4"] or {}).get("ip"),
        "user_data": server["_user_data"], "public_keys": server["_public_keys"],
        "rules": [rule for firewall in firewalls for rule in firewall["rules"]] if firewalls else None,
        "volume": volume,
    }
