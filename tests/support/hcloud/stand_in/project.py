"""One project's resources, and the rules that all kinds share."""

import itertools
from ipaddress import IPv4Network
from typing import Any

import catalog
from actions import Actions, Clock, timestamp
from errors import ApiError, Json, invalid, not_unique
from fields import check, check_name, labels_of

KINDS = ("servers", "volumes", "firewalls", "placement_groups", "ssh_keys")


class Project:
    def __init__(self, network: IPv4Network, hook: str | None) -> None:
        self.network = network
        self.ids = itertools.count(2**53 - 10**9)  # As large as the description allows.
        self.clock = Clock()
        self.actions = Actions(self.clock, lambda: next(self.ids), hook)
        self.items: dict[str, list[Json]] = {kind: [] for kind in KINDS} | {
            "locations": catalog.LOCATIONS, "server_types": catalog.server_types(), "images": catalog.images()}
        self.leaving: list[Json] = []  # Deleted servers that still hold their address, volumes and firewalls.
        self.quota: dict[str, int] = {}

    def find(self, kind: str, key: int | str) -> Json | None:
        return next((one for one in self.items[kind] if str(key) in (str(one["id"]), one["name"])), None)

    def named(self, kind: str, key: int | str, field: str) -> Json:
        found = self.find(kind, key)
        if not found:
            raise invalid(field, f"'{key}' was not found")
        return found

    def get(self, kind: str, number: int) -> Json:
        for one in self.items[kind]:
            if one["id"] == number:
                return one
        raise ApiError("not_found", f"{kind[:-1]} with ID '{number}' not found")

    def servers(self) -> list[Json]:
        return self.items["servers"] + self.leaving

    def check_free(self, kind: str, name: str) -> None:
        check_name(kind, name)
        if any(one["name"] == name for one in self.items[kind]):
            raise not_unique("name")

    def draft(self, kind: str, body: Json) -> Json:
        """What every new resource has. The caller adds it to `items` once nothing more can be refused."""
        labels = labels_of(body)
        self.check_free(kind, body["name"])
        if kind in self.quota and len(self.items[kind]) >= self.quota[kind]:
            limits = {"limits": [{"name": "project_limit"}]}
            raise ApiError("resource_limit_exceeded", f"{kind[:-1]} limit reached", limits)
        return {"id": next(self.ids), "name": body["name"], "labels": labels, "created": timestamp()}

    def update(self, kind: str, resource: Json, body: Json) -> None:
        check(body, {"name": str, "labels": dict})
        labels = labels_of(body)
        if body.get("name") not in (None, resource["name"]):
            self.check_free(kind, body["name"])
            resource["name"] = body["name"]
        if body.get("labels") is not None:
            resource["labels"] = labels

    def check_idle(self, resource: Json) -> None:
        if resource.get("locked") or self.actions.busy(resource):
            raise ApiError("locked", f"cannot perform operation because '{resource['name']}' is locked")

    def check_deletable(self, resource: Json) -> None:
        if resource["protection"]["delete"]:
            raise ApiError("protected", f"'{resource['name']}' is protected from deletion")
        self.check_idle(resource)

    def free_address(self) -> str:
        """The lowest, so that a deleted server's address is given out again at once."""
        used = {(server["public_net"]["ipv4"] or {}).get("ip") for server in self.servers()}
        for address in map(str, self.network.hosts()):
            if address not in used:
                return address
        raise ApiError("resource_limit_exceeded", "Primary IP limit exceeded")

    def volumes_of(self, server: Json) -> list[Json]:
        return [volume for volume in self.items["volumes"] if volume["server"] == server["id"]]


def without_secrets(value: Any) -> Any:
    """Drops the fields that start with "_": the stand-in keeps them, and the API never shows them."""
    if isinstance(value, dict):
        return {key: without_secrets(inner) for key, inner in value.items() if not key.startswith("_")}
    return [without_secrets(item) for item in value] if isinstance(value, list) else value
