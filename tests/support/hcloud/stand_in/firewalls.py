"""Firewalls and their actions."""

import ipaddress
import re

from errors import ApiError, Json, invalid
from fields import check
from project import Project
from views import hook_event, targets, view

RULE = {
    "direction!": {"in", "out"}, "protocol!": {"tcp", "udp", "icmp", "esp", "gre"}, "port": str,
    "source_ips": [str], "destination_ips": [str], "description": str,
}
ENTRY = {"type!": {"server", "label_selector"}, "server": {"id!": int}, "label_selector": {"selector!": str}}


def is_network(text: str) -> bool:
    try:
        ipaddress.ip_network(text)
    except ValueError:
        return False
    return "/" in text


def is_port_range(text: str) -> bool:
    ends = re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", text)
    return text == "any" or bool(ends and 1 <= int(ends[1]) <= int(ends[2] or ends[1]) <= 65535)


def checked_rule(given: Json) -> Json:
    rule: Json = {"port": None, "description": None, "source_ips": [], "destination_ips": []}
    rule |= {key: value for key, value in given.items() if value is not None}
    used, unused = ("source_ips", "destination_ips")[::1 if rule["direction"] == "in" else -1]
    if rule[unused] or not 1 <= len(rule[used]) <= 100 or not all(map(is_network, rule[used])):
        raise invalid("rules", f"the direction '{rule['direction']}' needs 1 to 100 CIDR blocks, in {used} only")
    if not (is_port_range(rule["port"] or "") if rule["protocol"] in ("tcp", "udp") else rule["port"] is None):
        raise invalid("rules", "tcp and udp need a port or a range, and other protocols take none")
    if len(rule["description"] or "") > 255:
        raise invalid("rules", "the description is too long")
    return rule


def checked_rules(given: list[Json]) -> list[Json]:
    rules = [checked_rule(rule) for rule in given]
    if len(rules) > 50 or sum(len(rule["source_ips"] + rule["destination_ips"]) for rule in rules) > 500:
        raise invalid("rules", "at most 50 rules, and 500 effective ones")
    return rules


def checked_entry(project: Project, entry: Json) -> Json:
    kind = entry["type"]
    if not entry.get(kind):
        raise invalid(kind, "is required")
    if not targets(project, entry) and kind == "server":
        raise ApiError("firewall_resource_not_found", "the server was not found")
    return {"type": kind, kind: entry[kind]}


def entry_for(server: Json) -> Json:
    return {"type": "server", "server": {"id": server["id"]}}


def enforce(project: Project, command: str, firewall: Json, server: Json, after: Json | None = None) -> Json:
    return project.actions.start(
        command, {"firewall": firewall, "server": server}, after=after, event=lambda: hook_event(project, server))


def enforce_all(project: Project, command: str, firewall: Json, entries: list[Json]) -> list[Json]:
    return [enforce(project, command, firewall, server) for entry in entries for server in targets(project, entry)]


def apply_to_new(project: Project, firewall: Json, server: Json, after: Json) -> Json:
    firewall["applied_to"].append(entry_for(server))
    return enforce(project, "apply_firewall", firewall, server, after)


def create(project: Project, body: Json) -> Json:
    check(body, {"name!": str, "labels": dict, "rules": [RULE], "apply_to": [ENTRY]})
    rules = checked_rules(body.get("rules") or [])
    entries = [checked_entry(project, entry) for entry in body.get("apply_to") or []]
    firewall = project.draft("firewalls", body) | {"rules": rules, "applied_to": entries}
    project.items["firewalls"].append(firewall)
    actions = [project.actions.start("set_firewall_rules", {"firewall": firewall})]
    actions += enforce_all(project, "apply_firewall", firewall, entries)
    return {"firewall": view(project, "firewalls", firewall), "actions": actions}


def delete(project: Project, firewall: Json) -> None:
    if firewall["applied_to"] or project.actions.busy(firewall):
        raise ApiError("resource_in_use", f"firewall with ID '{firewall['id']}' is still in use")
    project.items["firewalls"].remove(firewall)


def act(project: Project, firewall: Json, name: str, body: Json) -> Json:
    applied = firewall["applied_to"]
    if name == "set_rules":
        check(body, {"rules!": [RULE]})
        rules = checked_rules(body["rules"])
        changed = project.actions.start(
            "set_firewall_rules", {"firewall": firewall}, lambda: firewall.update(rules=rules))
        servers = [server for entry in applied for server in targets(project, entry)]
        return {"actions": [changed] + [enforce(project, "apply_firewall", firewall, one, changed) for one in servers]}
    if name == "apply_to_resources":
        check(body, {"apply_to!": [ENTRY]})
        entries = [checked_entry(project, entry) for entry in body["apply_to"]]
        if any(entry in applied for entry in entries):
            raise ApiError("firewall_already_applied", "the firewall is already applied to the resource")
        applied += entries
        return {"actions": enforce_all(project, "apply_firewall", firewall, entries)}
    if name == "remove_from_resources":
        check(body, {"remove_from!": [ENTRY]})
        entries = [checked_entry(project, entry) for entry in body["remove_from"]]
        if any(entry not in applied for entry in entries):
            raise ApiError("firewall_resource_not_found", "the firewall is not applied to the resource")
        firewall["applied_to"] = [entry for entry in applied if entry not in entries]
        return {"actions": enforce_all(project, "remove_firewall", firewall, entries)}
    raise ApiError("not_found", f"no action '{name}'")
