"""The rows whose pods take time to start."""
import itertools
import threading
import time
from collections.abc import Callable

from api import Json
from figures import at_most, take_turns
from programs import Run, measure, require
from rollouts import KUBECTL_DRAIN, PODS, all_run_on, is_ready
from sandbox import Sandbox, sandbox


def create(box: Sandbox, kind: str, name: str, replicas: int, start_seconds: int) -> None:
    labels = {"app": name}
    template = {"metadata": {"labels": labels, "annotations": {"sandbox.repool.dev/ready-after": f"{start_seconds}s"}},
                "spec": {"containers": [{"name": "main", "image": "nginx"}]}}
    box.api.expect("POST", f"/apis/apps/v1/namespaces/default/{kind}", {
        "metadata": {"name": name},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}})


def seconds_down(box: Sandbox, target: str, work: Callable[[], object]) -> float:
    """How long no pod is Ready, by a watch, until the only pod is Ready on the target."""
    changes: list[tuple[float, bool]] = []

    def has_moved(pods: list[Json]) -> bool:
        changes.append((time.monotonic(), any(map(is_ready, pods))))
        return all_run_on(pods, 1, [target])

    watcher = threading.Thread(target=box.api.watch(PODS), args=[has_moved])
    watcher.start()
    work()
    watcher.join()
    return sum(until - since for (since, is_up), (until, _) in itertools.pairwise(changes) if not is_up)


def downtime(runs: int) -> None:
    """Seconds for which a one-replica Deployment with a 15 s start is down in a drain"""
    with sandbox({"web": 2}) as box:
        nodes = box.workers()
        box.cordon(nodes[1])
        create(box, "deployments", "web", 1, 15)
        box.api.watch(PODS)(lambda pods: all_run_on(pods, 1, nodes[:1]))

        def side(*command: str) -> Run:
            box.cordon(nodes[1], False)
            seconds = seconds_down(box, nodes[1], lambda: measure(*command, nodes[0]))
            nodes.reverse()
            return Run(seconds, {})

        ours, _ = take_turns(runs, {"repool drain": lambda: side("repool", "drain"),
                                    "kubectl drain": lambda: side(*KUBECTL_DRAIN)})
    at_most("seconds down", ours.seconds, 0)


def chain(runs: int) -> None:
    """Replace 10 nodes at once under pods that take 3 s to start; the longest chain is a StatefulSet's 5 starts"""
    size, start_seconds, longest = 10, 3, 5
    workloads = [("statefulsets", longest), ("statefulsets", 3)]
    workloads += [("deployments", replicas) for replicas in (1, 2, 3, 8, 20)]
    count = sum(replicas for _, replicas in workloads)
    pools = (f"web-{number}" for number in itertools.count(1))
    with sandbox({"web-0": size}) as box:
        for number, (kind, replicas) in enumerate(workloads):
            create(box, kind, f"app-{number}", replicas, start_seconds)
        box.api.watch(PODS)(lambda pods: all_run_on(pods, count, box.workers()))
        box.set_policy({"maxUnavailable": size})

        def reconcile() -> Run:
            new = next(pools)
            box.push({new: size})
            run = measure("repool", "reconcile", "--detailed-exitcode")[0]
            require(all_run_on(box.api.items(PODS), count, box.workers(new)), "repool left pods")
            return run

        ours, = take_turns(runs, {"repool reconcile": reconcile})
    at_most("times the chain of starts", ours.seconds / (longest * start_seconds), 1.5)
