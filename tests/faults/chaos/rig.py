"""What a user has: the program that REPOOL_PROGRAM names, a Git repository, and a sandbox with one cluster."""
import contextlib
import http.client
import json
import os
import re
import ssl
import subprocess
import tempfile
import time
from pathlib import Path

PROGRAM = os.path.abspath(os.environ["REPOOL_PROGRAM"])
HANG_LIMIT = 240
NODES = "/api/v1/nodes"
PODS = "/api/v1/namespaces/default/pods"
BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"


def require(holds, problem):
    if not holds:
        raise AssertionError(problem)


def wait_until(condition, what):
    deadline = time.monotonic() + HANG_LIMIT
    while not (result := condition()):
        require(time.monotonic() < deadline, f"gave up waiting for {what}")
        time.sleep(0.05)
    return result


def run(*command, **options):
    options.setdefault("stdout", subprocess.PIPE)
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=HANG_LIMIT, **options)


def output_of(*command, **options):
    result = run(*command, **options)
    require(result.returncode == 0, f"{command} exited with {result.returncode}: {result.stderr}{result.stdout}")
    return result.stdout.strip()


def git(folder, *arguments):
    return output_of("git", "-C", folder, "-c", "user.name=A Tester", "-c", "user.email=tester@example.com", *arguments,
                     env=os.environ | {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"})


def manifest(pool, count, policy):
    def definition(name, size):
        return {"name": name, "count": size, "image": "ubuntu-24.04", "serverType": "cpx22",
                "providerSpec": {"name": "cloud", "region": "fsn1"}}
    spec = {"providers": [{"name": "cloud", "providerType": "hetzner", "secretRef": {"name": "t", "namespace": "n"}}],
            "nodePools": {"dynamic": [definition("control", 1), definition(pool, count)]},
            "kubernetes": {"clusters": [{"name": "prod", "version": "1.34.3", "network": "192.0.2.0/24",
                                         "pools": {"control": ["control"], "compute": [pool]}}]}}
    return "\n---\n".join(json.dumps({"apiVersion": version, "kind": kind, "metadata": {"name": "infra"}, "spec": body})
                          for version, kind, body in (("claudie.io/v1beta1", "InputManifest", spec),
                                                      ("repool.dev/v1", "RolloutPolicy", policy)))


class Api:
    def __init__(self, kubeconfig, authority):
        self._port, self._token = re.findall(r'https://127.0.0.1:(\d+).*token: "(\w+)"', kubeconfig, re.DOTALL)[0]
        self._tls = ssl.create_default_context(cafile=authority)

    @contextlib.contextmanager
    def open(self, method, path, body=None):
        """Raises OSError or HTTPException unless the server agrees."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        connection = http.client.HTTPSConnection("127.0.0.1", int(self._port), context=self._tls, timeout=HANG_LIMIT)
        with contextlib.closing(connection):
            connection.request(method, path, body and json.dumps(body),
                               {"Authorization": f"Bearer {self._token}", "Content-Type": kind})
            response = connection.getresponse()
            if response.status >= 300:
                raise http.client.HTTPException(f"{method} {path}: {response.status} {response.read()!r}")
            yield response

    def call(self, method, path, body=None):
        """Rides out a restart of the server."""
        deadline = time.monotonic() + HANG_LIMIT
        while True:
            try:
                with self.open(method, path, body) as response:
                    return json.load(response)
            except (OSError, http.client.HTTPException):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.25)

    def items(self, path):
        return self.call("GET", path)["items"]

    def create_stateful_set(self, name, replicas):
        slow = {"sandbox.repool.dev/ready-after": "200ms", "sandbox.repool.dev/stop-after": "200ms"}
        pod = {"metadata": {"labels": {"app": name}, "annotations": slow},
               "spec": {"containers": [{"name": name, "image": name}]}}
        self.call("POST", "/apis/apps/v1/namespaces/default/statefulsets", {"metadata": {"name": name}, "spec": {
            "replicas": replicas, "podManagementPolicy": "Parallel", "selector": {"matchLabels": {"app": name}},
            "template": pod}})

    def create_budget(self, app):
        self.call("POST", BUDGETS, {
            "metadata": {"name": app}, "spec": {"maxUnavailable": 1, "selector": {"matchLabels": {"app": app}}}})


class Rig:
    def __init__(self, folder):
        self.folder = folder
        self.sandbox = folder / "sandbox"
        self.remote = folder / "remote.git"
        self.work = folder / "work"
        git(folder, "init", "--bare", "--initial-branch=main", self.remote)
        git(self.remote, "config", "core.logAllRefUpdates", "true")
        git(folder, "init", "--initial-branch=main", self.work)

    def push(self, pool, count, policy=None):
        return self.push_text(manifest(pool, count, policy or {}), f"Ask for the pool {pool}")

    def push_text(self, text, subject):
        (self.work / "cluster.yaml").write_text(text)
        git(self.work, "add", ".")
        git(self.work, "commit", "--allow-empty", "-m", subject)
        git(self.work, "push", self.remote, "main")
        return git(self.work, "rev-parse", "HEAD")

    def command(self, *arguments, cache="cache", remote=None):
        return [PROGRAM, *arguments, "--repo", remote or self.remote, "--sandbox", self.sandbox,
                "--cache-dir", self.folder / cache]

    def converge(self):
        output_of(*self.command("reconcile", "--detailed-exitcode"))

    def machines(self):
        return json.loads(output_of(PROGRAM, "sandbox", "machines", self.sandbox, "-o", "json"))

    def status_path(self):
        return next(path for path in git(self.remote, "ls-tree", "-r", "--name-only", "repool/status").splitlines()
                    if path.endswith("/prod.json"))

    def status(self):
        return json.loads(git(self.remote, "show", f"repool/status:{self.status_path()}"))

    def api(self):
        return Api(output_of(PROGRAM, "kubeconfig", "prod", "--sandbox", self.sandbox),
                   next(self.sandbox.glob("data-*/clusters/prod/ca.crt")))

    def api_server_process(self):
        log = next(self.sandbox.glob("data-*/supervisor.log")).read_text()
        return int(re.findall(r"started kube-apiserver as process (\d+)", log)[-1])


@contextlib.contextmanager
def running_rig():
    with tempfile.TemporaryDirectory(prefix="repool-chaos-") as name:
        rig = Rig(Path(name))
        output_of(PROGRAM, "sandbox", "up", rig.sandbox)
        try:
            yield rig
        finally:
            output_of(PROGRAM, "sandbox", "down", rig.sandbox)


@contextlib.contextmanager
def converged_rig(pool, count):
    with running_rig() as rig:
        rig.push(pool, count)
        rig.converge()
        yield rig
