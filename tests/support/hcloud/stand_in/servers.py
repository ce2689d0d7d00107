"""Servers and their actions."""

import secrets

import firewalls
import volumes
from actions import timestamp
from errors import ApiError, Json, invalid
from fields import check
from project import Project
from views import hook_event, view

REQUEST = {
    "name!": str, "server_type!": (str, int), "image!": (str, int), "location": str, "labels": dict,
    "ssh_keys": [(str, int)], "user_data": str, "start_after_create": bool, "volumes": [int], "automount": bool,
    "firewalls": [{"firewall!": int}], "placement_group": int, "networks": [int],
    "public_net": {"enable_ipv4": bool, "enable_ipv6": bool},
}
ROOT_PASSWORD_PREFIX = "root-password-"


def image_for(project: Project, key: int | str, server_type: Json) -> Json:
    project.named("images", key, "image")
    for image in project.items["images"]:
        if str(key) in (str(image["id"]), image["name"]) and image["architecture"] == server_type["architecture"]:
            return image
    raise invalid("image", "has another architecture than the server type")


def check_stock(server_type: Json, location: Json) -> None:
    offer = next((one for one in server_type["locations"] if one["id"] == location["id"]), None)
    if not offer:
        raise invalid("location", "unsupported location for server type")
    if offer["deprecation"] and offer["deprecation"]["unavailable_after"] < timestamp():
        raise invalid("server_type", f"server type {server_type['id']} is deprecated")
    if not offer["available"]:
        raise ApiError("resource_unavailable", "error during placement")


def group_with_room(project: Project, number: int) -> int:
    group = project.named("placement_groups", number, "placement_group")
    if len(view(project, "placement_groups", group)["servers"]) >= 10:
        raise ApiError("service_error", f"placement group {number} contains already 10 servers")
    return number


def public_net(project: Project, wanted: Json) -> Json:
    ipv4, ipv6 = (wanted.get(key) is not False for key in ("enable_ipv4", "enable_ipv6"))
    if not ipv4 and not ipv6:
        raise invalid("public_net", "a server needs a network")
    return {
        "ipv4": {"id": next(project.ids), "ip": project.free_address(), "blocked": False, "dns_ptr": "localhost"}
        if ipv4 else None,
        "ipv6": {"id": next(project.ids), "ip": "::1/128", "blocked": False, "dns_ptr": []} if ipv6 else None,
        "floating_ips": [],
    }


def draft(project: Project, body: Json) -> Json:
    if len((body.get("user_data") or "").encode()) > 32 * 1024:
        raise invalid("user_data", "is longer than 32 KiB")
    if body.get("networks"):
        raise invalid("networks", "the network was not found")
    server_type = project.named("server_types", body["server_type"], "server_type")
    location = project.named("locations", body.get("location") or "fsn1", "location")
    image = image_for(project, body["image"], server_type)
    keys = [project.named("ssh_keys", key, "ssh_keys")["public_key"] for key in body.get("ssh_keys") or []]
    server = project.draft("servers", body)
    check_stock(server_type, location)
    group = body.get("placement_group")
    return server | {
        "status": "initializing", "server_type": server_type, "image": image, "location": location,
        "public_net": public_net(project, body.get("public_net") or {}), "private_net": [], "load_balancers": [],
        "locked": False, "protection": {"delete": False, "rebuild": False}, "rescue_enabled": False, "iso": None,
        "backup_window": None, "primary_disk_size": server_type["disk"],
        "included_traffic": 0, "ingoing_traffic": None, "outgoing_traffic": None,
        "_user_data": body.get("user_data") or "", "_public_keys": keys,
        "_placement_group": group_with_room(project, group) if group else None,
    }


def create(project: Project, body: Json) -> Json:
    check(body, REQUEST)
    server = draft(project, body)
    disks = [project.named("volumes", number, "volumes") for number in body.get("volumes") or []]
    walls = [project.named("firewalls", one["firewall"], "firewalls") for one in body.get("firewalls") or []]
    if len(walls) > 5:
        raise invalid("firewalls", "a server has at most 5")
    for volume in disks:
        volumes.check_attachable(project, volume, server)
    project.items["servers"].append(server)

    def failed(rule: Json) -> None:
        server["status"] = "off"
        if rule.get("vanish"):
            project.items["servers"].remove(server)
            release(project, server)

    starts = body.get("start_after_create") is not False
    made = project.actions.start(
        "create_server", {"server": server}, lambda: server.update(status="starting" if starts else "off"),
        undo=failed, event=lambda: hook_event(project, server))
    following = [firewalls.apply_to_new(project, firewall, server, made) for firewall in walls]
    following += [volumes.start_attaching(project, volume, server, made) for volume in disks]
    if starts:
        following.insert(0, switch(project, server, "start_server", "running", made))
    password = None if server["_public_keys"] else ROOT_PASSWORD_PREFIX + secrets.token_hex(8)
    return {"server": view(project, "servers", server), "action": made, "next_actions": following,
            "root_password": password}


def release(project: Project, server: Json) -> None:
    for volume in project.volumes_of(server):
        volume["server"] = None
    for firewall in project.items["firewalls"]:
        firewall["applied_to"] = [one for one in firewall["applied_to"] if one != firewalls.entry_for(server)]


def delete(project: Project, server: Json) -> Json:
    """The server goes at once. What it holds is free only when the action ends."""
    project.check_deletable(server)
    project.items["servers"].remove(server)
    project.leaving.append(server)

    def gone() -> None:
        project.leaving.remove(server)
        release(project, server)

    def failed(rule: Json) -> None:
        project.leaving.remove(server)
        project.items["servers"].append(server)

    return {"action": project.actions.start(
        "delete_server", {"server": server}, gone, undo=failed, event=lambda: hook_event(project, server))}


def switch(project: Project, server: Json, command: str, status: str, after: Json | None = None) -> Json:
    before = "off" if after else server["status"]
    if not after and before != status:
        server["status"] = "starting" if status == "running" else "stopping"
    return project.actions.start(
        command, {"server": server}, lambda: server.update(status=status), after=after,
        undo=lambda rule: server.update(status=before), event=lambda: hook_event(project, server))


def act(project: Project, server: Json, name: str, body: Json) -> Json:
    project.check_idle(server)
    switches = {"poweron": ("start_server", "running"), "poweroff": ("stop_server", "off"),
                "shutdown": ("shutdown_server", "off")}
    if name in switches:
        check(body, {})
        return {"action": switch(project, server, *switches[name])}
    if name == "reset":
        check(body, {})
        if server["status"] != "running":
            raise ApiError("invalid_input", "the server must be running")
        return {"action": switch(project, server, "reset_server", "running")}
    if name == "change_protection":
        check(body, {"delete": bool, "rebuild": bool})
        server["protection"].update(body)
    elif name == "add_to_placement_group":
        check(body, {"placement_group!": int})
        if server["status"] != "off":
            raise ApiError("server_not_stopped", "the server must be stopped")
        server["_placement_group"] = group_with_room(project, body["placement_group"])
    elif name == "remove_from_placement_group":
        server["_placement_group"] = None
    else:
        raise ApiError("not_found", f"no action '{name}'")
    return {"action": project.actions.start(name, {"server": server})}
