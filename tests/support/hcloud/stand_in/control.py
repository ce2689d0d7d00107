"""The tests' own API, below /control. README.md describes it."""

import json
import re
from collections import Counter

from api import Api, Reply, Request
from errors import ApiError, Json
from fields import check
from project import KINDS
from routes import MODULES
from views import view

NUMBER = (int, float)


def state(api: Api, body: Json) -> Json:
    project = api.project
    resources = {kind: [view(project, kind, one) for one in project.items[kind]] for kind in KINDS}
    return resources | {"actions": [action.shown for action in project.actions.all.values()]}


def requests(api: Api, body: Json) -> Json:
    counts = Counter(re.sub(r"/[0-9]+", "/ID", entry["request"].partition("?")[0]) for entry in api.log)
    return {"requests": api.log, "counts": counts}


def plant(api: Api, body: Json) -> Json:
    check(body, {"kind!": set(KINDS), "body!": dict, "set": dict, "count": int})
    project, kind = api.project, body["kind"]
    defaults: Json = {
        "servers": {"server_type": "cpx11", "image": "ubuntu-24.04"}, "placement_groups": {"type": "spread"},
        "volumes": {"size": 10} | ({} if "server" in body["body"] else {"location": "fsn1"}),
    }
    wanted = defaults.get(kind, {}) | body["body"]
    names = [f"{wanted['name']}-{n + 1}" for n in range(body["count"])] if "count" in body else [wanted["name"]]
    for name in names:
        with project.actions.at_once():
            MODULES[kind].create(project, wanted | {"name": name})
        project.items[kind][-1].update(body.get("set", {}))
    return view(project, kind, project.items[kind][-1])


def change(api: Api, body: Json) -> Json:
    check(body, {"kind!": set(api.project.items), "name!": (str, int), "set!": dict})
    api.project.named(body["kind"], body["name"], "name").update(body["set"])
    return {}


def remove(api: Api, body: Json) -> Json:
    check(body, {"kind!": set(KINDS), "name!": (str, int)})
    with api.project.actions.at_once():
        MODULES[body["kind"]].delete(api.project, api.project.named(body["kind"], body["name"], "name"))
    return {}


def fail(api: Api, body: Json) -> Json:
    check(body, {"match!": str, "nth": int, "times": int, "after": bool, "code": str, "message": str, "status": int,
                 "body": str, "echo": bool, "drop": {"silent", "midway"}})
    re.compile(body["match"])
    api.faults.append({"nth": 1, "times": 1} | body)
    return {}


def actions(api: Api, body: Json) -> Json:
    check(body, {"command": str, "times": int, "polls": int, "seconds": NUMBER, "hold": bool, "error": str,
                 "message": str, "vanish": bool})
    api.project.actions.rules.append({"times": 1} | body)
    return {}


def heal(api: Api, body: Json) -> Json:
    api.faults.clear()
    api.project.actions.release()
    return {}


def settings(api: Api, body: Json) -> Json:
    check(body, {"rate_limit": int, "refill_per_second": NUMBER, "remaining": int, "largest_page": int,
                 "real_time": bool, "quota": dict.fromkeys(KINDS, int)})
    api.refill()
    api.project.clock.runs = body.pop("real_time", api.project.clock.runs)
    api.project.quota = body.pop("quota", api.project.quota)
    api.settings |= body
    return {}


def stock(api: Api, body: Json) -> Json:
    check(body, {"server_type!": str, "location!": str, "available!": bool})
    offers = api.project.named("server_types", body["server_type"], "server_type")["locations"]
    {offer["name"]: offer for offer in offers}[body["location"]]["available"] = body["available"]
    return {}


def advance(api: Api, body: Json) -> Json:
    check(body, {"seconds!": NUMBER})
    api.project.clock.seconds += body["seconds"]
    return {}


def forget(api: Api, body: Json) -> Json:
    api.log.clear()
    return {}


COMMANDS = {f"/control/{command.__name__}": command for command in (
    state, requests, forget, plant, change, remove, fail, actions, heal, settings, stock, advance)}


def handle(api: Api, request: Request) -> Reply:
    try:
        if request.target not in COMMANDS:
            raise ApiError("not_found", f"{request.target} is neither below /v1 nor a command")
        return Reply(200, json.dumps(COMMANDS[request.target](api, request.body())))
    except ApiError as error:
        return Reply(error.status, json.dumps(error.body))
