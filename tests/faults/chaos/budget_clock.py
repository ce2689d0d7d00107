"""An eviction spends its budget first and deletes its pod second. If its client or the API server is killed in between,
the budget counts that pod as gone for two minutes, and no client may evict meanwhile."""
import contextlib
import http.client
import threading
import time
from datetime import datetime, timedelta, timezone

from rig import BUDGETS, PODS
from monitors import is_available

KEPT_FOR = timedelta(minutes=2)
LONGEST_EVICTION = timedelta(seconds=5)


class BudgetClock:
    """Counts such evictions. Unless `real_time`, it dates them back, so that Kubernetes drops them at once."""

    def __init__(self, api, name, tally, real_time):
        self._api, self._path, self._tally, self._real_time = api, f"{BUDGETS}/{name}", tally, real_time
        self._counted = set()
        threading.Thread(target=self._run, daemon=True).start()

    def status(self):
        return self._api.call("GET", self._path)["status"]

    def _run(self):
        while True:
            with contextlib.suppress(OSError, http.client.HTTPException):
                self._look(self._api.call("GET", self._path))
            time.sleep(1)

    def _look(self, budget):
        for pod, stamp in budget["status"].get("disruptedPods", {}).items():
            granted = datetime.fromisoformat(stamp)
            if not LONGEST_EVICTION < datetime.now(timezone.utc) - granted < KEPT_FOR or not self._has_stayed(pod):
                continue
            if (pod, stamp) not in self._counted:
                self._counted.add((pod, stamp))
                self._tally["evictions cut short"] += 1
                print(f"the eviction of {pod} at {stamp} was cut short", flush=True)
            if not self._real_time:
                self._date_back(budget, pod, granted - KEPT_FOR)

    def _has_stayed(self, name):
        return any(pod["metadata"]["name"] == name and is_available(pod) for pod in self._api.items(PODS))

    def _date_back(self, budget, pod, moment):
        patch = {"metadata": {"resourceVersion": budget["metadata"]["resourceVersion"]},
                 "status": {"disruptedPods": {pod: moment.isoformat()}}}
        with self._api.open("PATCH", f"{self._path}/status", patch):
            pass
