"""Placement groups."""

from errors import ApiError, Json
from fields import check
from project import Project
from views import view


def create(project: Project, body: Json) -> Json:
    check(body, {"name!": str, "type!": {"spread"}, "labels": dict})
    group = project.draft("placement_groups", body) | {"type": body["type"]}
    project.items["placement_groups"].append(group)
    return {"placement_group": view(project, "placement_groups", group), "action": None}


def delete(project: Project, group: Json) -> None:
    if view(project, "placement_groups", group)["servers"]:
        raise ApiError("resource_in_use", f"placement group with ID '{group['id']}' still has servers")
    project.items["placement_groups"].remove(group)
