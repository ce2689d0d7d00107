"""Volumes and their actions."""

from errors import ApiError, Json, invalid
from fields import check
from project import Project
from views import hook_event

REQUEST = {
    "name!": str, "size!": int, "labels": dict, "location": (str, int), "server": int,
    "format": {"ext4", "xfs"}, "automount": bool,
}


def create(project: Project, body: Json) -> Json:
    check(body, REQUEST)
    if not 10 <= body["size"] <= 10240:
        raise invalid("size", "must be from 10 to 10240")
    if bool(body.get("server")) == bool(body.get("location")):
        raise invalid("location", "give either a server or a location")
    server = project.named("servers", body["server"], "server") if body.get("server") else None
    if body.get("automount") and not server:
        raise invalid("automount", "needs a server")
    location = server["location"] if server else project.named("locations", body["location"], "location")
    volume = project.draft("volumes", body)
    volume |= {
        "size": body["size"], "location": location, "server": None, "status": "creating", "format": body.get("format"),
        "linux_device": f"/dev/disk/by-id/scsi-0HC_Volume_{volume['id']}", "protection": {"delete": False},
    }
    if server:
        check_attachable(project, volume, server)
    project.items["volumes"].append(volume)

    def failed(rule: Json) -> None:
        if rule.get("vanish"):
            project.items["volumes"].remove(volume)

    made = project.actions.start(
        "create_volume", {"volume": volume}, lambda: volume.update(status="available"), undo=failed)
    following = [start_attaching(project, volume, server, made)] if server else []
    return {"volume": volume, "action": made, "next_actions": following}


def check_attachable(project: Project, volume: Json, server: Json) -> None:
    project.check_idle(volume)
    project.check_idle(server)
    if volume["server"]:
        raise ApiError("volume_already_attached", "the volume is already attached to a server")
    if volume["location"] != server["location"]:
        raise invalid("server", "the volume is in another location")


def start_attaching(project: Project, volume: Json, server: Json, after: Json | None = None) -> Json:
    return project.actions.start(
        "attach_volume", {"volume": volume, "server": server}, lambda: volume.update(server=server["id"]),
        after=after, event=lambda: hook_event(project, server, volume))


def delete(project: Project, volume: Json) -> None:
    project.check_deletable(volume)
    if volume["server"]:
        holder(project, volume)
        raise ApiError("service_error", f"volume with ID '{volume['id']}' is still attached to a server")
    project.items["volumes"].remove(volume)


def holder(project: Project, volume: Json) -> Json:
    server = next(one for one in project.servers() if one["id"] == volume["server"])
    project.check_idle(server)
    return server


def act(project: Project, volume: Json, name: str, body: Json) -> Json:
    project.check_idle(volume)
    if name == "attach":
        check(body, {"server!": int, "automount": bool})
        server = project.named("servers", body["server"], "server")
        check_attachable(project, volume, server)
        return {"action": start_attaching(project, volume, server)}
    if name == "detach":
        if not volume["server"]:
            raise ApiError("service_error", "the volume is not attached to a server")
        server = holder(project, volume)
        return {"action": project.actions.start(
            "detach_volume", {"volume": volume, "server": server}, lambda: volume.update(server=None),
            event=lambda: hook_event(project, server, volume))}
    if name == "change_protection":
        check(body, {"delete": bool})
        volume["protection"].update(body)
        return {"action": project.actions.start(name, {"volume": volume})}
    raise ApiError("not_found", f"no action '{name}'")
