"""A rollout that keeps repool's threads busy: several nodes drain at once, under a budget and through a gate."""
from rig import converged_rig, require
from monitors import Monitors

REPLICAS = {"db": 4, "gated": 4}
CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
NOTE = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "default", "name": "note"}
GATE = {"name": "note", "selector": {"matchLabels": {"app": "gated"}}, "interval": "1s",
        "start": {"object": NOTE | {"patch": {"data": {"leaving": "{pod}"}}}},
        "until": {"object": NOTE | {"field": {"path": ".data.leaving", "equals": "{pod}"}}},
        "finish": {"object": NOTE | {"patch": {"data": {"arrived": "{pod}"}}}}}


def main():
    with converged_rig("old", 4) as rig:
        api = rig.api()
        api.call("POST", CONFIG_MAPS, {"metadata": {"name": "note"}})
        for app, size in REPLICAS.items():
            api.create_stateful_set(app, size)
        api.create_budget("db")
        monitors = Monitors(rig, api, REPLICAS)
        rig.push("new", 4, {"maxUnavailable": 4, "gates": [GATE]})
        rig.converge()
        monitors.check_at_rest("new", 4)
        require("arrived" in api.call("GET", f"{CONFIG_MAPS}/note").get("data", {}), "no pod went through the gate")
        for log in rig.sandbox.glob("data-*/supervisor.log"):
            require("ThreadSanitizer" not in log.read_text(), log.read_text())
    print("The rollout passed.")


if __name__ == "__main__":
    main()
