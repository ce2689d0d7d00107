"""Packs the build in REPOOL_BUILD, unpacks it outside the checkout, and uses it as somebody who has nothing else."""
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from terminal import Terminal

BUILD = Path(os.environ["REPOOL_BUILD"]).resolve()
SOURCE = Path(__file__).resolve().parents[3]
KUBERNETES = Path(shutil.which("kube-apiserver")).parent
KUBECTL = Path(shutil.which("kubectl"))

work = Path(tempfile.mkdtemp(prefix="repool-package-"))
usr = work / "root/usr"
variables = {
    "PATH": f"{usr}/bin:{work}/tools:/usr/bin:/bin", "HOME": f"{work}/home", "TMPDIR": str(work), "LC_ALL": "C.UTF-8",
    "SHARE": f"{usr}/share", "XDG_DATA_DIRS": f"{usr}/share", "REPOOL_KUBE_BIN": str(KUBERNETES),
    "GIT_AUTHOR_NAME": "Test", "GIT_COMMITTER_NAME": "Test", "EMAIL": "test@example.com",
}


def call(*words, status=0, folder=work, **changes):
    result = subprocess.run(words, cwd=folder, env={**variables, **changes}, text=True, capture_output=True)
    assert result.returncode == status, f"{words} exited with {result.returncode}:\n{result.stdout}{result.stderr}"
    return result


def output(*words, **settings):
    return call(*words, **settings).stdout


def setUpModule():
    global package, demo
    unittest.addModuleCleanup(shutil.rmtree, work)
    for name in "home", "tools":
        (work / name).mkdir()
    (work / "tools/kubectl").symlink_to(KUBECTL)
    call("sh", "-c", 'umask 077; exec "$@"', "sh", shutil.which("cpack"), "--config", BUILD / "CPackConfig.cmake",
         "-B", work / "packed", PATH=os.environ["PATH"])
    package, = (work / "packed").glob("repool_*.deb")
    call("dpkg-deb", "--extract", package, work / "root")
    # It mostly waits, so the other tests run meanwhile.
    with open(work / "demo.log", "w") as log:
        demo = subprocess.Popen([usr / "share/repool/scripts/demo"], cwd=work, env=variables, stdout=log, stderr=log)
    unittest.addModuleCleanup(demo.wait)


class Contents(unittest.TestCase):
    def test_it_depends_on_its_libraries_and_on_the_programs_that_it_runs(self):
        depends = {part.split()[0] for part in output("dpkg-deb", "--field", package, "Depends").split(",")}
        self.assertLessEqual({"libc6", "libcurl4", "libssl3", "git", "openssh-client", "tzdata"}, depends)
        version = output("dpkg-deb", "--field", package, "Version")
        self.assertEqual(output("repool", "--version"), f"repool {version}")

    def test_its_files_are_roots_and_readable_whatever_the_umask(self):
        modes = {tuple(line.split()[:2]) for line in output("dpkg-deb", "--contents", package).splitlines()}
        self.assertEqual(modes, {(mode, "root/root") for mode in
                                 ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx")})

    def test_no_file_names_the_checkout_or_the_build_folder(self):
        self.assertEqual(output("grep", "-rlF", "-e", f"{SOURCE}/", "-e", f"{BUILD}/", usr, status=1), "")

    def test_the_manuals_links_lead_to_installed_files(self):
        manual = usr / "share/doc/repool"
        links = [(page, target) for page in [manual / "README.md", *manual.glob("docs/**/*.md")]
                 for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())]
        self.assertGreater(len(links), 100)
        # Those into tests/ and cmake/ are for whoever has the source, and the licence's text is Debian's own copy.
        self.assertEqual([(page.name, target) for page, target in links if not (page.parent / target).exists()
                          and not re.search("tests/|cmake/|^LICENSE$", target)], [])

    def test_cmake_installs_below_destdir_and_the_prefix(self):
        call(shutil.which("cmake"), "--install", BUILD, "--prefix", "/opt/my tools", DESTDIR=f"{work}/stage")
        prefix = work / "stage/opt/my tools"
        self.assertEqual([path for path in (work / "stage").rglob("*") if prefix not in path.parents],
                         [prefix.parent, prefix])
        self.assertEqual([path for path in prefix.rglob("*") if not path.exists()], [])
        self.assertIn("Apache License", (prefix / "share/doc/repool/LICENSE").read_text())
        call(prefix / "bin/kubectl-repool", "validate", prefix / "share/doc/repool/examples/manifests/minimal")


class Help(unittest.TestCase):
    def test_man_shows_each_commands_flags_and_examples_with_no_warning(self):
        shown = call("man", "--warnings=w", "kubectl-repool", MANPATH=f"{usr}/share/man", MANWIDTH="100")
        self.assertEqual(shown.stderr, "")
        commands = [line.split("\t")[0] for line in output("repool", "__complete", "").splitlines()[:-1]]
        self.assertIn("reconcile", commands)
        for command in commands:
            text = output("repool", "help", command)
            self.assertEqual(text, output("repool", command, "--help"))
            for part in re.findall(r"^  (repool .*|--[a-z-]+)", text, re.MULTILINE):
                self.assertIn(part, shown.stdout)

    def test_each_shell_finds_its_completion_and_completes_with_it(self):
        folder = work / "typing"
        (folder / "same folder").mkdir(parents=True)
        (folder / "same.yaml").touch()
        expected = {
            "repool reco": "repool reconcile ",
            "repool sandbox ma": "repool sandbox machines ",
            "repool reconcile --repo ssh://host:22/x --lease": "repool reconcile --repo ssh://host:22/x --lease-ttl ",
            "repool plan -o m": "repool plan -o markdown ",
            "repool plan --output=j": "repool plan --output=json ",
            "repool validate same.": "repool validate same.yaml ",
            "repool drain --policy=same.": "repool drain --policy=same.yaml ",
            "repool sandbox up sa": r"repool sandbox up same\ folder/",
            "repool drain --context same.": "repool drain --context same.",
        }
        for shell in "bash", "zsh", "fish":
            with self.subTest(shell), Terminal(shell, folder, variables) as terminal:
                self.assertEqual({line: terminal.complete(line) for line in expected}, expected)

    def test_the_printed_scripts_work_when_sourced(self):
        for shell, source in ("bash", "source <(repool completion bash)"), ("zsh", "source <(repool completion zsh)"), \
                ("fish", "repool completion fish | source"):
            with self.subTest(shell), Terminal(shell, work, {**variables, "SHARE": "", "XDG_DATA_DIRS": "/usr/share"},
                                               source) as terminal:
                self.assertEqual(terminal.complete("repool prefl"), "repool preflight ")

    def test_kubectl_finds_the_plugin_its_help_and_its_completion(self):
        self.assertIn("Usage: kubectl repool drain [NODE...]", output("kubectl", "repool", "drain", "--help"))
        self.assertRegex(output("kubectl", "__complete", "repool", "drain", "--con"), r"^--context\t.*\n:4\n$")


class Sandbox(unittest.TestCase):
    def test_from_no_binaries_the_printed_steps_build_a_cluster_that_kubectl_repool_drains(self):
        # A stand-in for micromamba hands over the real binaries, so that nothing is fetched.
        (work / "conda").mkdir()
        micromamba = work / "conda/micromamba"
        micromamba.write_text(f'#!/bin/sh\nmkdir -p "$5" && ln -s "{KUBERNETES}" "$5/bin"\n')
        micromamba.chmod(0o755)
        bare = {"REPOOL_KUBE_BIN": "", "PATH": f"{micromamba.parent}:{variables['PATH']}"}
        self.assertIn("run `repool sandbox setup`", call("repool", "sandbox", "up", "try", status=1, **bare).stderr)

        printed = output("repool", "init", "it's mine", "--cluster", "shop")
        *steps, last = re.findall(r"^  (.*)", printed, re.MULTILINE)
        self.assertIn("sandbox down", last)
        script = "\n".join([f"trap '{last}' EXIT", *steps, """
            repool status --repo . --sandbox "$sandbox" --detailed-exitcode
            repool kubeconfig shop --sandbox "$sandbox" >../shop.kubeconfig
            export KUBECONFIG=../shop.kubeconfig
            kubectl config unset current-context
            node=$(kubectl --context shop get nodes -l repool.dev/role=compute -o name | head -n 1)
            KUBECONFIG=/no/such kubectl repool drain "$node" --kubeconfig "$KUBECONFIG" --context=shop
            kubectl --context shop get nodes -o json >../nodes.json"""])
        call("bash", "-euc", script, **bare)
        nodes = json.loads((work / "nodes.json").read_text())["items"]
        self.assertEqual([node["spec"].get("unschedulable", False) for node in nodes],
                         [False, False, False, True, False])

    def test_init_says_in_json_what_it_wrote_and_does_not_write_it_twice(self):
        written = json.loads(output("repool", "init", "twice", "--ci", "gitlab", "-o", "json"))
        self.assertEqual(written, {"formatVersion": 1, "folder": "twice",
                                   "files": ["cluster.yaml", "policy.yaml", ".gitlab-ci.yml"]})
        self.assertEqual((work / "twice/.gitlab-ci.yml").read_text(),
                         (usr / "share/repool/examples/ci/gitlab-ci.yml").read_text())
        self.assertIn("nothing was written", call("repool", "init", folder=work / "twice", status=1).stderr)

    def test_init_in_a_subfolder_of_a_repository_makes_no_second_repository(self):
        call("git", "init", "mono")
        printed = output("repool", "init", "k8s/my prod", folder=work / "mono")
        steps = [step.replace(' --sandbox "$sandbox"', " --offline")
                 for step in re.findall(r"^  ((?:cd|git|repool plan) .*)", printed, re.MULTILINE)]
        self.assertIn("5 to create", output("bash", "-euc", "\n".join(steps), folder=work / "mono"))
        self.assertIn("k8s/my prod/cluster.yaml", output("git", "ls-files", folder=work / "mono"))
        self.assertIn("move them there", printed)

    def test_the_demo_passes(self):
        status = demo.wait()
        log = (work / "demo.log").read_text()
        self.assertEqual(status, 0, log)
        self.assertIn("== Done.", log)


if __name__ == "__main__":
    unittest.main(verbosity=2)
