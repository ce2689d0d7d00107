"""Checks of the promises that ask the API server, the sandbox and Git, and never the reconciler."""
import http.client
import json
import threading
from collections import Counter

from rig import NODES, PODS, git, require, wait_until


def is_available(pod):
    return "deletionTimestamp" not in pod["metadata"] and any(
        (condition["type"], condition["status"]) == ("Ready", "True")
        for condition in pod["status"].get("conditions", []))


def count_available(pods):
    return Counter(pod["metadata"]["labels"]["app"] for pod in pods if is_available(pod))


class Watcher:
    """Shows `judge` a collection after every change. A restarted server forgets its history, so then it lists again."""

    def __init__(self, api, path, judge):
        self._api, self._path, self._judge = api, path, judge
        self._failure = None
        self._states = 0
        threading.Thread(target=self._run, daemon=True).start()
        wait_until(lambda: self._states or self._failure, f"the list of {path}")

    def check(self):
        if self._failure:
            raise self._failure

    def _run(self):
        try:
            while True:
                try:
                    self._follow(self._api.call("GET", self._path))
                except (OSError, http.client.HTTPException, json.JSONDecodeError):
                    continue
        except Exception as failure:
            self._failure = failure

    def _follow(self, listed):
        objects = {item["metadata"]["uid"]: item for item in listed["items"]}
        query = f"?watch=true&resourceVersion={listed['metadata']['resourceVersion']}"
        with self._api.open("GET", self._path + query) as events:
            while True:
                self._judge(list(objects.values()))
                self._states += 1
                event = json.loads(events.readline())
                if event["type"] == "ERROR":
                    return
                objects[event["object"]["metadata"]["uid"]] = event["object"]
                if event["type"] == "DELETED":
                    del objects[event["object"]["metadata"]["uid"]]


class Monitors:
    """`replicas` gives each app's size. None may lose more than one pod at a time."""

    def __init__(self, rig, api, replicas):
        self._rig, self._api, self._replicas = rig, api, replicas
        self._machine_ids = {}
        self._locked = None  # The node's name and its pods' UIDs.
        wait_until(lambda: count_available(api.items(PODS)) == replicas, "the workloads")
        self._watchers = [Watcher(api, PODS, self._judge_pods), Watcher(api, NODES, self._judge_nodes)]

    def guard(self, node):
        """From now on only this node, or none, has to stay as it is."""
        self._locked = node and (node, {pod["metadata"]["uid"] for pod in self._api.items(PODS)
                                        if pod["spec"].get("nodeName") == node})

    def check(self):
        for watcher in self._watchers:
            watcher.check()
        self._check_machines()
        self._check_history()

    def check_at_rest(self, pool, count):
        machines = self._rig.machines()
        kept = [machine for machine in machines if not self._locked or machine["name"] != self._locked[0]]
        require(Counter(machine["pool"] for machine in kept) == {"control": 1, pool: count},
                f"S25: the machines are not those that are wanted: {machines}")
        nodes = self._api.items(NODES)
        require({node["metadata"]["name"] for node in nodes} == {machine["name"] for machine in machines},
                "S25: Nodes and machines are not one to one")
        require(not any(node["spec"].get("unschedulable") for node in nodes), "a node is left cordoned")
        wait_until(lambda: count_available(self._api.items(PODS)) == self._replicas, "the workloads")
        self.check()

    def _judge_pods(self, pods):
        available = count_available(pods)
        require(all(available[app] >= size - 1 for app, size in self._replicas.items()),
                f"S13, S15: too few pods are available: {available}")
        if locked := self._locked:
            require(not any(pod["metadata"]["uid"] in locked[1] and "deletionTimestamp" in pod["metadata"]
                            for pod in pods), f"S6: a pod of the locked node {locked[0]} was evicted")

    def _judge_nodes(self, nodes):
        if locked := self._locked:
            require(any(node["metadata"]["name"] == locked[0] and not node["spec"].get("unschedulable")
                        for node in nodes), f"S6: the locked node {locked[0]} is cordoned or gone")

    def _check_machines(self):
        # Runs go on meanwhile, so only a machine that is there before and after the status is read has to be in it.
        before = self._rig.machines()
        recorded = {node["name"] for node in self._rig.status()["nodes"]}
        after = self._rig.machines()
        for machine in before + after:
            require(self._machine_ids.setdefault(machine["name"], machine["id"]) == machine["id"],
                    f"S25: {machine['name']} was made twice")
            require(machine["name"] in recorded or machine not in before or machine not in after,
                    f"S25: {machine['name']} is an orphan")
        stopped = self._machine_ids.keys() - {machine["name"] for machine in after if machine["running"]}
        require(not self._locked or self._locked[0] not in stopped, "S6: the locked machine is off or gone")
        require(not any(pod["spec"].get("nodeName") in stopped for pod in self._api.items(PODS)),
                "S12: a machine went while it had pods")

    def _check_history(self):
        tips = git(self._rig.remote, "reflog", "--format=%H", "repool/status").split()
        history = git(self._rig.remote, "rev-list", tips[0]).split()
        require(tips == history, "S27: the status branch has not grown by one commit at a time")
