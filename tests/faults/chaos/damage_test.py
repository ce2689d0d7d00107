"""A lost or damaged cache or status, and a full disk: repool recovers or says what is wrong, and deletes nothing."""
import json
import shutil
import tempfile
import unittest
from pathlib import Path

from rig import NODES, PROGRAM, Rig, converged_rig, git, output_of, run, running_rig, wait_until

FORMAT_1 = Path(__file__).parents[2] / "unit/report/format_1"
NO_SPACE = "No space left on device"

# Arguments: the folder, a folder to copy into it, the KiB to leave free, and the command.
ON_SMALL_DISK = """
disk=$1 content=$2 free=$3
shift 3
mount -t tmpfs -o size=8m none "$disk" && cp -r "$content/." "$disk" || exit 99
head -c "${free}K" /dev/zero >"$disk/spare"
cat /dev/zero >"$disk/filling" 2>/dev/null
rm "$disk/spare"
exec "$@"
"""


def commit_status(rig, path, content):
    """As a person might, on top of the branch if there is one."""
    with tempfile.TemporaryDirectory() as folder:
        git(folder, "init", "--initial-branch=repool/status")
        if git(rig.remote, "branch", "--list", "repool/status"):
            git(folder, "pull", rig.remote, "repool/status")
        file = Path(folder, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink() if content is None else file.write_bytes(content)
        git(folder, "add", "--all")
        git(folder, "commit", "-m", "Edit the status")
        git(folder, "push", rig.remote, "repool/status")


class OldStatus(unittest.TestCase):
    def test_S3_a_status_of_format_1_plans_only_the_network_policy_agent(self):
        with tempfile.TemporaryDirectory() as folder:
            rig = Rig(Path(folder))
            shutil.copy(FORMAT_1 / "manifest.yaml", rig.work)
            git(rig.work, "add", ".")
            git(rig.work, "commit", "-m", "Add the manifest")
            git(rig.work, "push", rig.remote, "main")
            plan = (PROGRAM, "plan", "--offline", "-o", "json", "--detailed-exitcode", "--repo", rig.remote,
                    "--cache-dir", rig.folder / "cache")
            self.assertEqual(run(*plan).returncode, 2)
            commit_status(rig, "clusters/prod.json", (FORMAT_1 / "prod.json").read_bytes())
            cluster = json.loads(run(*plan).stdout)["clusters"][0]
            self.assertEqual(cluster["steps"], [])
            self.assertEqual(cluster["waitingFor"], [])
            self.assertEqual([step["name"] for step in cluster["clusterSteps"]], ["network-policies"])

    def test_S25_a_rollout_goes_on_from_a_status_of_format_1(self):
        after = (FORMAT_1 / "rollout/manifest.yaml").read_text()
        stored = (FORMAT_1 / "rollout/prod.json").read_text()
        old = json.loads(stored)
        with running_rig() as rig:
            rig.push_text(after.replace("name: new", "name: old").replace("[new]", "[old]"), "Describe the cluster")
            rig.converge()

            def lock(ordinal, value):
                rig.api().call("PATCH", f"{NODES}/prod-old-194562-{ordinal}",
                               {"metadata": {"labels": {"claudie.io/upgrade-lock": value}}})
            lock(1, "true")
            lock(2, "true")
            commit = rig.push_text(after, "Replace the pool")

            def is_as_stored():
                output_of(*rig.command("reconcile", "--timeout", "3s"))
                return {machine["name"] for machine in rig.machines()} == {node["name"] for node in old["nodes"]}
            wait_until(is_as_stored, "the first old node to go")
            machines = rig.machines()
            stored = stored.replace(old["observedCommit"], commit).replace(old["sandboxId"], rig.status()["sandboxId"])
            commit_status(rig, rig.status_path(), stored.encode())

            lock(1, None)
            lock(2, None)
            rig.converge()
            self.assertEqual(rig.machines(), [machine for machine in machines if machine["pool"] != "old"])
            status = rig.status()
            self.assertEqual((status["sourceBranch"], status["appliedCommit"]), ("main", commit))
            self.assertEqual(status["acceptedRisks"], json.loads(stored)["acceptedRisks"])


class Damage(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.rig = cls.enterClassContext(converged_rig("web", 2))
        cls.machines = cls.rig.machines()
        cls.disk = cls.rig.folder / "disk"
        cls.empty = cls.rig.folder / "empty"
        cls.disk.mkdir()
        cls.empty.mkdir()

    def assert_recovers(self):
        commit = self.rig.push("web", 2)
        self.rig.converge()
        self.assertEqual(self.rig.status()["observedCommit"], commit)
        self.assertEqual(self.rig.machines(), self.machines)

    def assert_fails(self, result, *phrases):
        self.assertEqual(result.returncode, 1, result.stderr)
        for phrase in phrases:
            self.assertIn(phrase, result.stderr + (result.stdout or ""))
        self.assertEqual(self.rig.machines(), self.machines)

    def on_small_disk(self, content, free, command):
        return run("unshare", "--map-root-user", "--mount", "sh", "-c", ON_SMALL_DISK, "sh", self.disk, content,
                   str(free), *command)

    def test_S25_a_cache_that_is_cut_short_or_lost_is_fetched_again(self):
        for pattern, kept in ("*.pack", 0.5), ("*.idx", 0.5), ("objects/??/*", 0.5), ("objects/??/*", 0), ("*", 0):
            with self.subTest(pattern=pattern, kept=kept):
                files = [file for file in (self.rig.folder / "cache").rglob(pattern) if file.is_file()]
                self.assertTrue(files)
                for file in files:
                    content = file.read_bytes()
                    file.unlink()
                    file.write_bytes(content[:int(len(content) * kept)])
                self.assert_recovers()
        shutil.rmtree(self.rig.folder / "cache")
        self.assert_recovers()

    def test_S25_a_damaged_or_newer_status_stops_a_rollout_and_is_left_as_it_is(self):
        path = self.rig.status_path()
        good = json.dumps(self.rig.status()).encode()
        newer = json.dumps(self.rig.status() | {"formatVersion": 2}).encode()
        self.rig.push("other", 1)
        for content, phrase in ((b"\xff\0garbage", "is damaged"), (good[:len(good) // 2], "is damaged"),
                                (b"", "is damaged"), (newer, "has format version 2, and this repool reads up to 1")):
            with self.subTest(content=content[:20]):
                commit_status(self.rig, path, content)
                refs = git(self.rig.remote, "for-each-ref")
                self.assert_fails(run(*self.rig.command("reconcile")), f"{path} {phrase}")
                self.assertEqual(git(self.rig.remote, "for-each-ref"), refs)
        commit_status(self.rig, path, None)
        self.assert_recovers()

    def test_S25_a_lost_status_branch_is_written_afresh(self):
        git(self.rig.remote, "branch", "-D", "repool/status")
        self.assert_recovers()

    def test_a_full_disk_under_the_cache_is_named(self):
        self.rig.push("web", 2)
        codes = set()
        for free in 0, 8, 24, 40, 56, 72, 88, 4096:
            with self.subTest(free=free):
                result = self.on_small_disk(self.empty, free,
                                            self.rig.command("reconcile", "--lease-ttl", "4s", cache="disk"))
                codes.add(result.returncode)
                if result.returncode != 0:
                    self.assert_fails(result, NO_SPACE, str(self.disk))
        self.assertEqual(codes, {0, 1})
        self.assert_recovers()

    def test_a_full_disk_under_the_remote_stops_a_rollout_before_it_begins(self):
        self.rig.push("other", 1)
        command = self.rig.command("reconcile", "--timeout", "5s", remote=self.disk)
        self.assert_fails(self.on_small_disk(self.rig.remote, 0, command), NO_SPACE)
        self.assert_recovers()

    def test_a_full_disk_under_temporary_files_does_not_matter_to_a_sandbox(self):
        commit = self.rig.push("web", 2)
        result = self.on_small_disk(self.empty, 0, ["env", f"TMPDIR={self.disk}", *self.rig.command("reconcile")])
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(self.rig.status()["observedCommit"], commit)
        self.assertEqual(self.rig.machines(), self.machines)

    def test_a_result_that_cannot_be_written_is_a_failure(self):
        self.rig.push("web", 2)
        for command in "plan", "status", "reconcile":
            with self.subTest(command=command), open("/dev/full", "w") as full:
                self.assert_fails(run(*self.rig.command(command), stdout=full), "cannot write the result", NO_SPACE)


if __name__ == "__main__":
    unittest.main()
