"""Which function answers a request below /v1."""

import re
from types import ModuleType

import catalog
import firewalls
import placement_groups
import servers
import ssh_keys
import volumes
from errors import ApiError, Json, invalid
from listing import Query, page_of
from project import Project
from views import view

MODULES: dict[str, ModuleType] = {
    "servers": servers, "volumes": volumes, "firewalls": firewalls, "placement_groups": placement_groups,
    "ssh_keys": ssh_keys,
}
PATH = re.compile(r"/v1/(?P<kind>[a-z_]+)(/(?P<id>[0-9]+))?(?P<actions>/actions(/(?P<action>[a-z_]+|[0-9]+))?)?")


def poll(project: Project, numbers: list[str]) -> list[Json]:
    found = [project.actions.all[int(one)] for one in numbers if one.isdecimal() and int(one) in project.actions.all]
    for action in found:
        action.polls += 1
    return [action.shown for action in found]


def one_action(project: Project, number: str) -> Json:
    for action in poll(project, [number]):
        return {"action": action}
    raise ApiError("not_found", f"action with ID '{number}' not found")


def actions_of(project: Project, kind: str, number: str | None, query: Query, largest: int) -> Json:
    if number:
        project.get(kind, int(number))
    shown = [action.shown for action in project.actions.all.values() if any(
        one["type"] + "s" == kind and number in (None, str(one["id"])) for one in action.shown["resources"])]
    page = page_of("actions", shown, query, largest)
    poll(project, [str(action["id"]) for action in page["actions"]])
    return page


def read(project: Project, path: re.Match[str], query: Query, largest: int) -> Json:
    kind, number = path["kind"], path["id"]
    if path["action"] or (kind == "actions" and number):
        return one_action(project, path["action"] or number)
    if kind == "actions":
        if "id" not in query:
            raise ApiError("deprecated_api_endpoint", "actions are listed only by ID")
        if len(query["id"]) > 50:
            raise invalid("id", "at most 50")
        return {"actions": poll(project, query["id"])}
    if kind == "pricing":
        return {"pricing": catalog.pricing(project.items["server_types"])}
    if kind not in project.items:
        raise ApiError("deprecated_api_endpoint" if kind == "datacenters" else "not_found", f"no endpoint '{kind}'")
    if path["actions"]:
        return actions_of(project, kind, number, query, largest)
    if number:
        return {kind[:-1]: view(project, kind, project.get(kind, int(number)))}
    page = page_of(kind, project.items[kind], query, largest)
    return page | {kind: [view(project, kind, one) for one in page[kind]]}


def answer(project: Project, method: str, target: str, query: Query, body: Json, largest: int) -> tuple[int, Json]:
    path = PATH.fullmatch(target)
    if not path:
        raise ApiError("not_found", "no such endpoint")
    if method == "GET":
        return 200, read(project, path, query, largest)
    kind = path["kind"]
    if module := MODULES.get(kind):
        resource = project.get(kind, int(path["id"])) if path["id"] else None
        if method == "POST" and not resource and not path["actions"]:
            return 201, module.create(project, body)
        if method == "POST" and resource and path["action"] and hasattr(module, "act"):
            return 201, module.act(project, resource, path["action"], body)
        if method == "PUT" and resource and not path["actions"]:
            project.update(kind, resource, body)
            return 200, {kind[:-1]: view(project, kind, resource)}
        if method == "DELETE" and resource and not path["actions"]:
            reply = module.delete(project, resource)
            return (200, reply) if reply else (204, {})
    raise ApiError("method_not_allowed", f"{method} is not allowed here")
