"""Kills racing reconcilers while they replace pools, restarts the API server and takes the Git remote away."""
import argparse
import os
import random
import re
import signal
import subprocess
import time
from collections import Counter

from budget_clock import BudgetClock
from rig import NODES, PODS, converged_rig, require, run, wait_until
from monitors import Monitors, is_available

POOL_SIZE = 2
REPLICAS = {"db": 3, "queue": 3}
LOCK = "claudie.io/upgrade-lock"
CHANGE = re.compile(r"(?:created|powered off|deleted) machine|evicted pod|cordoned|joined")
AT_REST = "waiting for operator to remove label"


class Reconciler:
    def __init__(self, rig, name):
        self._log = rig.folder / f"{name}.log"
        self._command = rig.command("reconcile", "--lease-ttl", "2s", cache=f"{name}-cache")
        self.start()

    def start(self):
        with open(self._log, "w") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)

    def log(self):
        return self._log.read_text()

    def changes(self):
        return len(CHANGE.findall(self.log()))

    def has_ended(self):
        code = self._process.poll()
        require(code in (None, 0, 1), f"a reconciler exited with {code}:\n{self.log()}")
        require(code != 1 or re.search("error|Failed", self.log()), f"a reconciler failed silently:\n{self.log()}")
        return code is not None

    def kill(self):
        self._process.kill()
        self._process.wait()


class Chaos:
    def __init__(self, rig, seed, real_time):
        self._rig, self._api = rig, rig.api()
        self._random = random.Random(seed)
        self._generation = 0
        self._locked = None
        self._racers = []
        self.tally = Counter()
        for app, size in REPLICAS.items():
            self._api.create_stateful_set(app, size)
        self._api.create_budget("db")
        self._budget_clock = BudgetClock(self._api, "db", self.tally, real_time)
        self._monitors = Monitors(rig, self._api, REPLICAS)
        self._replace_pool()

    def play_round(self, number):
        changes, delay, both = self._random.randint(1, 3), self._random.random() ** 3 / 2, self._random.random() < 0.3
        outage = self._random.uniform(0.2, 3)
        if number % 10 == 1:
            self._await_changes(1)
            self._take_remote_away(outage)
        if number % 20 == 2:
            self._await_changes(1)
            self._restart_api_server()
        busy = self._await_changes(changes)
        time.sleep(delay)
        for racer in self._racers if both else [busy]:
            self.tally["kills"] += not racer.has_ended()
            racer.kill()
            racer.start()
        self._monitors.check()

    def finish(self):
        self._move_lock(None)
        self.stop()
        self._rig.converge()
        self._monitors.check_at_rest(f"pool{self._generation}", POOL_SIZE)
        require(self._rig.status()["observedCommit"] == self._commit, "the status is not of the last commit")
        require(run(*self._rig.command("plan", "--detailed-exitcode")).returncode == 0, "a plan still has steps")
        self.tally["replacements"] += 1

    def stop(self):
        for racer in self._racers:
            racer.kill()

    def evidence(self):
        pods = [f"{pod['metadata']['name']} on {pod['spec'].get('nodeName')}: available {is_available(pod)}"
                for pod in self._api.items(PODS)]
        return "\n".join([*(racer.log() for racer in self._racers), *pods, f"budget: {self._budget_clock.status()}"])

    def _await_changes(self, count):
        """Returns the reconciler that has made them. Meanwhile it keeps two at work, on a rollout that is not over."""
        seen = {racer: racer.changes() for racer in self._racers}

        def look():
            for racer in self._racers:
                if racer.changes() >= seen.get(racer, 0) + count:
                    return racer
                if racer.has_ended():
                    self.tally["runs that gave up"] += 1
                    seen[racer] = 0
                    racer.start()
                elif AT_REST in racer.log() and self._only_lock_remains():
                    self.stop()
                    self._monitors.check_at_rest(f"pool{self._generation}", POOL_SIZE)
                    self.tally["replacements"] += 1
                    self._replace_pool()
                    return None
            return None
        return wait_until(look, "a reconciler to make progress")

    def _only_lock_remains(self):
        status = self._rig.status()
        return (status["observedCommit"], status["phase"]) == (self._commit, "Waiting") and [
            node["name"] for node in status["nodes"] if node["outgoing"]] == [self._locked]

    def _replace_pool(self):
        """Locks the node of the outgoing pool that has the fewest pods, so that there are others to evict."""
        pods = Counter(pod["spec"].get("nodeName") for pod in self._api.items(PODS))
        outgoing = [machine["name"] for machine in self._rig.machines() if machine["pool"] == f"pool{self._generation}"]
        self._move_lock(min(outgoing, key=lambda name: pods[name]))
        self._generation += 1
        self._commit = self._rig.push(f"pool{self._generation}", POOL_SIZE)
        self._racers = [Reconciler(self._rig, name) for name in ("one", "other")]

    def _move_lock(self, node):
        self._monitors.guard(node)
        for name, value in (self._locked, None), (node, "true"):
            if name:
                self._api.call("PATCH", f"{NODES}/{name}", {"metadata": {"labels": {LOCK: value}}})
        self._locked = node

    def _take_remote_away(self, seconds):
        away = self._rig.remote.rename(self._rig.folder / "away.git")
        time.sleep(seconds)
        away.rename(self._rig.remote)
        self.tally["outages of the remote"] += 1

    def _restart_api_server(self):
        old = self._rig.api_server_process()
        os.kill(old, signal.SIGKILL)
        wait_until(lambda: self._rig.api_server_process() != old, "the sandbox to start the API server again")
        self.tally["API server restarts"] += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--real-time", action="store_true", help="wait out each eviction that a kill cuts short")
    options = parser.parse_args()
    with converged_rig("pool0", POOL_SIZE) as rig:
        chaos = Chaos(rig, options.seed, options.real_time)
        try:
            for number in range(1, options.rounds + 1):
                chaos.play_round(number)
                print(f"round {number} passed", flush=True)
            chaos.finish()
        except AssertionError:
            print(chaos.evidence())
            raise
        finally:
            chaos.stop()
    print(f"{options.rounds} rounds with seed {options.seed} passed:",
          ", ".join(f"{count} {what}" for what, count in sorted(chaos.tally.items())))


if __name__ == "__main__":
    main()
