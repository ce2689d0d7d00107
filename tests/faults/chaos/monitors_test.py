"""Breaks each promise by hand, in a sandbox, and requires its monitor to notice."""
import unittest
from unittest import mock

from rig import NODES, PODS, converged_rig, git, wait_until
from monitors import Monitors

REPLICAS = {"db": 3}


class Sabotage(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.rig = cls.enterClassContext(converged_rig("web", 2))
        cls.api = cls.rig.api()
        cls.api.create_stateful_set("db", REPLICAS["db"])

    def setUp(self):
        self.monitors = Monitors(self.rig, self.api, REPLICAS)
        self.node = self.api.call("GET", f"{PODS}/db-0")["spec"]["nodeName"]
        self.monitors.check_at_rest("web", 2)

    def assert_noticed(self, words):
        def complaint():
            try:
                return self.monitors.check()
            except AssertionError as failure:
                return str(failure)
        self.assertIn(words, wait_until(complaint, "a monitor to notice"))

    def cordon(self):
        self.api.call("PATCH", f"{NODES}/{self.node}", {"spec": {"unschedulable": True}})
        self.addCleanup(self.api.call, "PATCH", f"{NODES}/{self.node}", {"spec": {"unschedulable": None}})

    def machines_with(self, **changes):
        """No command does this to a machine, so the sandbox's answer is edited."""
        machines = [machine | changes if machine["name"] == self.node else machine for machine in self.rig.machines()]
        return mock.patch.object(self.rig, "machines", return_value=machines)

    def test_two_pods_of_a_workload_go_at_once(self):
        for pod in "db-0", "db-1":
            self.api.call("PATCH", f"{PODS}/{pod}", {"metadata": {"finalizers": ["example.com/hold"]}})
            self.addCleanup(self.api.call, "PATCH", f"{PODS}/{pod}", {"metadata": {"finalizers": None}})
            self.api.call("DELETE", f"{PODS}/{pod}")
        self.assert_noticed("too few pods")

    def test_a_pod_of_the_locked_node_goes(self):
        self.monitors.guard(self.node)
        self.api.call("DELETE", f"{PODS}/db-0")
        self.assert_noticed("a pod of the locked node")

    def test_the_locked_node_is_cordoned(self):
        self.monitors.guard(self.node)
        self.cordon()
        self.assert_noticed("is cordoned or gone")

    def test_the_locked_machine_is_off(self):
        self.monitors.guard(self.node)
        with self.machines_with(running=False):
            self.assert_noticed("the locked machine is off")

    def test_a_machine_goes_under_its_pods(self):
        with self.machines_with(running=False):
            self.assert_noticed("went while it had pods")

    def test_a_machine_is_made_twice(self):
        with self.machines_with(id="another"):
            self.assert_noticed("made twice")

    def test_a_machine_is_not_in_the_status(self):
        with self.machines_with(name="stray"):
            self.assert_noticed("stray is an orphan")

    def test_the_status_branch_is_forced(self):
        branch = "refs/heads/repool/status"
        git(self.rig.remote, "update-ref", branch, f"{branch}^")
        self.addCleanup(git, self.rig.remote, "reflog", "delete", "--updateref", f"{branch}@{{0}}")
        self.assert_noticed("one commit at a time")

    def test_a_rollout_ends_with_other_machines_than_are_wanted(self):
        with self.assertRaisesRegex(AssertionError, "not those that are wanted"):
            self.monitors.check_at_rest("web", 3)

    def test_a_rollout_ends_with_a_machine_that_has_no_node(self):
        with self.machines_with(name="stray"), self.assertRaisesRegex(AssertionError, "not one to one"):
            self.monitors.check_at_rest("web", 2)

    def test_a_rollout_ends_with_a_cordon(self):
        self.cordon()
        with self.assertRaisesRegex(AssertionError, "left cordoned"):
            self.monitors.check_at_rest("web", 2)


if __name__ == "__main__":
    unittest.main()
