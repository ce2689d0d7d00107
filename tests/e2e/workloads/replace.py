"""Replaces a pool under seeded mixes of workloads, and tries `kubectl drain` wherever repool does not finish."""
import argparse
import json
import queue
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import shapes
from cluster import Cluster, holds_within, manifest, name_of, require, running_rig

# A rollout that has not ended, or named a true cause, by then counts as waiting for nothing.
TIMEOUT = 120
# So long does `kubectl drain` get for a node, which is two of its retries, and then the workloads to come up.
KUBECTL_TIMEOUT = 13


@dataclass
class Trial:
    name: str
    kinds: list
    size: int = 3  # Of the new pool.
    is_bad: bool = False  # Pods crash on the new pool.
    max_unavailable: int = 1

    @staticmethod
    def of_seed(seed):
        dice = random.Random(seed)
        kinds = dice.sample(shapes.PASSING, dice.randint(2, 5))
        if dice.random() < 0.2:
            kinds.append(dice.choice(shapes.HOLDING))
        return Trial(f"seed-{seed}", kinds, dice.randint(2, 4), dice.random() < 0.15, dice.choice([1, 1, 2]))


class Bench:
    """One control plane, on which each trial gets new nodes and new namespaces."""

    def __init__(self, rig):
        self._rig = rig
        self._pools = 0
        self._pool = self._new_pool(3)
        self._push([self._pool])
        rig.converge()
        self._cluster = Cluster(rig)

    def _new_pool(self, count, server_type="cpx22"):
        self._pools += 1
        return {"name": f"p{self._pools}", "count": count, "serverType": server_type}

    def _push(self, pools, max_unavailable=1):
        document, policy = manifest("template", 1, {"maxUnavailable": max_unavailable}).split("\n---\n")
        document = json.loads(document)
        control, template = document["spec"]["nodePools"]["dynamic"]
        document["spec"]["nodePools"]["dynamic"] = [control] + [template | pool for pool in pools]
        document["spec"]["kubernetes"]["clusters"][0]["pools"]["compute"] = [pool["name"] for pool in pools]
        self._rig.push_text(f"{json.dumps(document)}\n---\n{policy}", "Change the pools")

    def _machines_of(self, pool):
        return [machine for machine in self._rig.machines() if machine["pool"] == pool["name"]]

    def _down(self, timeout=0):
        holds_within(timeout, lambda: all(shape.is_up() for shape in self._cluster.shapes))
        return [type(shape).__name__ for shape in self._cluster.shapes if not shape.is_up()]

    def _deploy(self, trial):
        dice = random.Random(trial.name)
        for number, kind in enumerate(trial.kinds):
            shape = kind(self._cluster, f"{trial.name}-{number}", dice, self._pool["name"])
            shape.deploy()
            self._cluster.add(shape)
        require(not self._down(60), f"{trial.name} does not start: {self._down()}")
        for shape in self._cluster.shapes:
            shape.prepare()

    def _watch(self, is_watched):
        for shape in self._cluster.shapes:
            shape.is_watched = is_watched

    def _reconcile(self, causes):
        """Until it ends, or has named one of the causes and done nothing since. Returns its exit code and log."""
        path = self._rig.folder / "log"
        with open(path, "w") as log:
            process = subprocess.Popen(self._rig.command("reconcile", "--detailed-exitcode"), stdout=log, stderr=log)

        def has_ended():
            last_lines = "".join(path.read_text().splitlines()[-3:])
            return process.poll() is not None or any(cause in last_lines for cause in causes)
        holds_within(TIMEOUT, has_ended)
        process.send_signal(signal.SIGTERM)
        return process.wait(), path.read_text()

    def _check_plan(self):
        plan = subprocess.run(self._rig.command("plan", "-o", "json"), capture_output=True, text=True).stdout
        risks = json.loads(plan)["clusters"][0]["risks"]
        return [f"the plan lacks {shape.named_as}" for shape in self._cluster.shapes if shape.named_as and not any(
            risk["name"] == shape.named_as and f" {shape.namespace}/" in risk["message"] for risk in risks)]

    def _kubectl_finishes(self, old, new):
        if not self._machines_of(new):
            self._push([old, new])
            self._rig.converge()
        for node in map(name_of, reversed(self._cluster.nodes(old["name"]))):
            if self._cluster.kubectl("drain", node, "--ignore-daemonsets", "--delete-emptydir-data",
                                     f"--timeout={KUBECTL_TIMEOUT}s").returncode != 0:
                return False
            self._cluster.kubectl("delete", "node", node)
        return not self._down(KUBECTL_TIMEOUT if new["serverType"] != "crashing" else 1)

    def _judge_halt(self, trial, causes, code):
        status = self._rig.status()
        reasons = json.dumps(status["waitingFor"] + [risk for risk in status["risks"] if risk["severity"] == "blocker"])
        faults = [] if any(cause in reasons for cause in causes) else [f"no true cause is named: {reasons}"]
        is_stopped = any(stop in reasons for stop in ("WorkloadDown", "ReplacementNotReady", "ReplacementRefused"))
        if code != (3 if status["phase"] == "Refused" else 1 if is_stopped else 2):
            faults.append(f"it exited with {code}")
        # Nodes that were being drained at that moment may have pods on their way.
        may_be_down = trial.is_bad or any(shape.goes_down for shape in self._cluster.shapes)
        if may_be_down and self._down() and not self._machines_of(self._pool):
            faults.append("all old machines are gone, and a workload is down")
        return faults

    def _revert(self):
        self._watch(False)
        self._push([self._pool])
        code, log = self._reconcile([])
        down = self._down(30)
        return [] if code == 0 and not down else [f"the revert exited with {code}, and left {down} down:\n{log}"]

    def play(self, trial):
        """Returns the outcome, and what was wrong with it."""
        self._deploy(trial)
        present = self._cluster.shapes
        old, new = self._pool, self._new_pool(trial.size, "crashing" if trial.is_bad else "cpx22")
        causes = [cause for shape in present for cause in shape.causes] + ["keeps crashing"] * trial.is_bad
        self._push([new], trial.max_unavailable)
        faults = self._check_plan()
        self._watch(True)
        code, log = self._reconcile(causes)
        outcome = "converged" if code == 0 else "refused" if code == 3 else "waiting"
        if code == 0:
            down = self._down(2)
            faults += [f"Converged with {down} down"] * bool(down)
            faults += ["Converged past what had to hold it"] * any(shape.causes for shape in present)
        else:
            faults += self._judge_halt(trial, causes, code)
        faults += [f"{type(shape).__name__}: {fault}" for shape in present for fault in shape.faults]
        if code != 0 and trial.is_bad and not any(shape.causes for shape in present):
            outcome = "reverted"
            faults += self._revert()
        elif code != 0:
            self._watch(False)
            if self._kubectl_finishes(old, new):
                outcome = "false refusal"
        self._clear(new, outcome, trial.is_bad)
        return outcome, faults + [log] * bool(faults)

    def _clear(self, new, outcome, is_bad):
        present, self._cluster.shapes = self._cluster.shapes, []
        for shape in present:
            shape.remove()
        require(holds_within(60, lambda: all([shape.is_gone() for shape in present])), "pods are left")
        if outcome == "converged" and not is_bad:
            self._pool = new
        elif outcome != "reverted":
            self._pool = self._new_pool(new["count"])
            self._push([self._pool])
            self._rig.converge()


def play_all(trials, results):
    with running_rig() as rig:
        bench = Bench(rig)
        while not trials.empty():
            trial, began = trials.get(), time.monotonic()
            outcome, faults = bench.play(trial)
            results.append((outcome, bool(faults)))
            kinds = " ".join(kind.__name__ for kind in trial.kinds) + " on a bad pool" * trial.is_bad
            took = time.monotonic() - began
            print(f"{trial.name}: {outcome} in {took:.0f} s: {kinds}", *faults, sep="\n  ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--each-shape", action="store_true", help="also try each shape alone")
    parser.add_argument("--jobs", type=int, default=3, help="control planes side by side")
    options = parser.parse_args()
    trials = queue.SimpleQueue()
    for kind in (shapes.HOLDING + shapes.PASSING) * options.each_shape:
        trials.put(Trial(kind.__name__.lower(), [kind] + [shapes.Replicas] * (kind is shapes.AdmissionBackend)))
    for seed in range(options.first, options.first + options.seeds):
        trials.put(Trial.of_seed(seed))
    results = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for job in [pool.submit(play_all, trials, results) for _ in range(options.jobs)]:
            job.result()
    outcomes = Counter(outcome for outcome, _ in results)
    wrong = sum(is_wrong for _, is_wrong in results)
    print(f"{len(results)} clusters: {dict(outcomes)}; {wrong} went wrong")
    return 1 if wrong or outcomes["false refusal"] >= 0.02 * len(results) else 0


if __name__ == "__main__":
    sys.exit(main())
