"""Runs `reconcile --watch` in a sandbox under repeated pushes, and fails unless what it holds stays flat."""
import argparse
import contextlib
import itertools
import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "chaos"))
from rig import NODES, converged_rig, git, require, wait_until  # noqa: E402

LOCK = "claudie.io/upgrade-lock"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# By how much the last third's peak may exceed the first third's. A median would jump with an idle connection.
TOLERANCES = {"heap KiB": 1024, "resident KiB": 2048, "descriptors": 1, "threads": 1, "mappings": 20, "children": 0}
# Three stores, each of at most about 180 loose objects, 20 small packs and their indexes.
MOST_CACHE_FILES = 800


def count_children(parent):
    count = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):  # That process has just ended.
            count += int(path.read_text().rpartition(")")[2].split()[1]) == parent
    return count


class Watch:
    def __init__(self, rig):
        self.rig = rig
        self._log = rig.folder / "watch.log"
        with open(self._log, "w") as log:
            self.process = subprocess.Popen(
                rig.command("reconcile", "--watch", "--interval", "3s", "--listen", "127.0.0.1:0",
                            "--log-format", "json", "--metrics-file", rig.folder / "repool.prom"),
                stdout=subprocess.DEVNULL, stderr=log)
        self._address = wait_until(lambda: re.search(r"/healthz on ([\d.:]+)", self._log.read_text()), "its port")[1]

    def get(self, path):
        require(self.process.poll() is None, "the watch has ended")
        with DIRECT.open(f"http://{self._address}{path}", timeout=60) as response:
            return response.read().decode()

    def await_phase(self, commit, phase):
        def reached():
            time.sleep(0.5)
            page = self.get("/metrics")
            return (f'commit="{commit}"' in page and f'phase="{phase}"}} 1' in page
                    and self.rig.status()["observedCommit"] == commit and self.rig.status()["phase"] == phase)
        wait_until(reached, f"{phase} at {commit}")

    def sample(self):
        """The least of five looks, since every few seconds it has a connection and a thread more."""
        looks = []
        for _ in range(5):
            looks.append(self._look())
            time.sleep(0.3)
        return {name: min(look[name] for look in looks) for name in TOLERANCES}

    def _look(self):
        folder = Path(f"/proc/{self.process.pid}")
        status = dict(re.findall(r"(\w+):\s+(\d+)", (folder / "status").read_text()))
        return {"heap KiB": int(status["RssAnon"]), "resident KiB": int(status["VmRSS"]),
                "descriptors": len(os.listdir(folder / "fd")), "threads": int(status["Threads"]),
                "mappings": (folder / "maps").read_text().count("\n"), "children": count_children(self.process.pid)}

    def log(self):
        return self._log.read_text().splitlines()


def push_invalid(rig):
    (rig.work / "cluster.yaml").write_text("kind: InputManifest\nspec: [\n")
    git(rig.work, "commit", "-am", "Break the manifest")
    git(rig.work, "push", rig.remote, "main")
    return git(rig.work, "rev-parse", "HEAD")


def play_round(watch, api, number):
    """Replaces the pool, in one of several ways, and leaves the cluster converged."""
    rig = watch.rig
    locked = None
    if number % 4 == 1:
        watch.await_phase(push_invalid(rig), "Refused")
    elif number % 4 == 2:
        locked = api.items(NODES + "?labelSelector=repool.dev/role=compute")[0]["metadata"]["name"]
        api.call("PATCH", f"{NODES}/{locked}", {"metadata": {"labels": {LOCK: ""}}})
    elif number % 4 == 3:
        overtaken = rig.push(f"x{number}", 1)
        wait_until(lambda: time.sleep(0.25) or overtaken in watch.get("/metrics"), "a commit to be taken up")
    commit = rig.push(f"p{number}", 1)
    if locked:
        watch.await_phase(commit, "Waiting")
        api.call("PATCH", f"{NODES}/{locked}", {"metadata": {"labels": {LOCK: None}}})
    watch.await_phase(commit, "Converged")
    require(watch.get("/healthz") == "ok\n", "it is not healthy")


def cache_size(rig):
    sizes = []
    for folder, _, names in os.walk(rig.folder / "cache"):
        for name in names:
            with contextlib.suppress(FileNotFoundError):  # It has just been repacked.
                sizes.append(os.stat(Path(folder, name)).st_size)
    return {"cache files": len(sizes), "cache KiB": sum(sizes) // 1024}


def judge(samples):
    """The first sixth is left out, in which libraries and the allocator settle."""
    settled = samples[len(samples) // 6:]
    third = len(settled) // 3
    require(third >= 2, f"{len(samples)} rounds are too few to judge; give it more --minutes")
    grown = []
    for name, tolerance in TOLERANCES.items():
        first, last = (max(s[name] for s in part) for part in (settled[:third], settled[-third:]))
        print(f"{name:13} first third {first:8.0f}   last third {last:8.0f}   most {max(s[name] for s in samples):8}")
        if last > first + tolerance:
            grown.append(name)
    require(not grown, f"not flat: {', '.join(grown)}")
    require(max(sample["cache files"] for sample in samples) <= MOST_CACHE_FILES, "the cache gathers files")


def soak(watch, minutes, pace):
    api = watch.rig.api()
    api.create_stateful_set("db", 2)
    began = time.monotonic()
    samples = []
    for number in itertools.count(1):
        round_began = time.monotonic()
        if round_began > began + 60 * minutes:
            return samples
        play_round(watch, api, number)
        time.sleep(max(1, round_began + pace - 1 - time.monotonic()))
        samples.append(watch.sample() | cache_size(watch.rig))
        print(f"{time.monotonic() - began:5.0f} s  round {number:3}  {json.dumps(samples[-1])}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--pace", type=float, default=15, help="the least seconds for each round of pushes")
    arguments = parser.parse_args()
    with converged_rig("p0", 1) as rig:
        watch = Watch(rig)
        try:
            samples = soak(watch, arguments.minutes, arguments.pace)
            watch.process.send_signal(signal.SIGTERM)
            require(watch.process.wait(60) == 0, "SIGTERM did not give exit code 0")
        except BaseException:
            print("\n".join(watch.log()[-30:]))
            raise
        finally:
            watch.process.kill()
            watch.process.wait()
        levels = [json.loads(line)["level"] for line in watch.log()]
        print(f"{len(samples)} rounds, {git(rig.remote, 'rev-list', '--count', 'main')} commits, "
              f"{git(rig.remote, 'rev-list', '--count', 'repool/status')} status commits, {len(levels)} log lines, "
              f"{levels.count('warning')} of them warnings")
        require(git(rig.remote, "for-each-ref", "refs/repool") == "", "a lease is left")
        require(len(rig.machines()) == 2, "a machine is left")
        judge(samples)
        print("Flat.")


if __name__ == "__main__":
    main()
