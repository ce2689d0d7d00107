"""A sandbox with one cluster, its Git repository, and the API server's audit log."""
import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import ssl
import tempfile
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import accumulate
from pathlib import Path

from api import Api, Json
from programs import Run, call, require


def manifest(name: str, pools: dict[str, int]) -> str:
    """One control node and these compute pools."""
    dynamic = "".join(f"""
      - name: {pool}
        providerSpec: {{name: cloud, region: fsn1}}
        serverType: cpx22
        image: ubuntu-24.04
        count: {count}""" for pool, count in ({f"{name}-cp": 1} | pools).items())
    return f"""apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata: {{name: {name}}}
spec:
  providers:
    - {{name: cloud, providerType: hetzner, secretRef: {{name: token, namespace: infra}}}}
  nodePools:
    dynamic:{dynamic}
  kubernetes:
    clusters:
      - name: {name}
        version: 1.34.3
        network: 10.0.0.0/16
        pools: {{control: [{name}-cp], compute: [{', '.join(pools)}]}}
"""


def wrap_binaries(folder: Path) -> None:
    """Has each program note its process ID and arguments, and the API server log every request."""
    folder.mkdir()
    (folder / "audit.yaml").write_text(
        "apiVersion: audit.k8s.io/v1\nkind: Policy\nomitStages: [RequestReceived]\nrules: [{level: Metadata}]\n")
    audit = [f"--audit-policy-file={folder}/audit.yaml", f"--audit-log-path={folder}/audit.log",
             "--audit-log-maxsize=100000"]
    for name in "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler":
        program = shutil.which(name)
        require(program is not None, f"{name} is not on PATH; run this by `make bench`")
        (folder / name).write_text(f"""#!/bin/sh
[ "$1" = --version ] || echo $$ "$@" >{shlex.quote(f'{folder}/{name}.started')}
exec {shlex.quote(str(program))} "$@" {shlex.join(audit) if name == 'kube-apiserver' else ''}
""")
        (folder / name).chmod(0o755)


def traffic(requests: list[Json]) -> dict[str, float]:
    """Of audit entries. A watch is a request, but is not counted as being in flight."""
    calls = [entry for entry in requests if entry["verb"] != "watch"]
    edges = [(datetime.fromisoformat(entry[moment].rstrip("Z")), step)
             for entry in calls for moment, step in (("requestReceivedTimestamp", 1), ("stageTimestamp", -1))]
    writes = [entry for entry in calls if entry["verb"] not in ("get", "list")]
    evictions = [entry for entry in writes if entry.get("objectRef", {}).get("subresource") == "eviction"]
    return {"requests": len(requests),
            "at once": max(accumulate(step for _, step in sorted(edges)), default=0),
            "writes": len(writes),
            "evictions": sum(entry["responseStatus"]["code"] < 300 for entry in evictions)}


class Sandbox:
    def __init__(self, folder: Path, pools: dict[str, int]) -> None:
        self.folder = folder
        self.remote = folder / "infra.git"
        call("git", "init", "--bare", "--initial-branch=main", self.remote)
        call("git", "init", "--initial-branch=main", folder / "infra")
        self.converge(pools)
        kubeconfig = call("repool", "kubeconfig", "prod")
        (folder / "kubeconfig").write_text(kubeconfig)
        self._secrets = next(folder.glob("sandbox/data-*/clusters/prod"))
        port, token = re.findall(r'server: https://127.0.0.1:(\d+).*token: "(\w+)"', kubeconfig, re.DOTALL)[0]
        self.api = Api(int(port), ssl.create_default_context(cafile=self._secrets / "ca.crt"), token)

    def set_policy(self, spec: Json) -> None:
        policy = {"apiVersion": "repool.dev/v1", "kind": "RolloutPolicy", "metadata": {"name": "prod"}, "spec": spec}
        (self.folder / "infra/policy.yaml").write_text(json.dumps(policy))

    def push(self, pools: dict[str, int]) -> None:
        (self.folder / "infra/cluster.yaml").write_text(manifest("prod", pools))
        git = "git", "-C", str(self.folder / "infra"), "-c", "user.name=Bench", "-c", "user.email=bench@example.com"
        call(*git, "add", ".")
        call(*git, "commit", "-m", "Change the pools")
        call(*git, "push", self.remote, "main")

    def converge(self, pools: dict[str, int]) -> None:
        self.push(pools)
        call("repool", "reconcile", "--timeout", "10m", "--detailed-exitcode")

    def workers(self, pool: str = "") -> list[str]:
        selector = f"repool.dev/pool={pool}" if pool else "repool.dev/role=compute"
        return [node["metadata"]["name"] for node in self.api.items(f"/api/v1/nodes?labelSelector={selector}")]

    def cordon(self, node: str, cordoned: bool = True) -> None:
        self.api.expect("PATCH", f"/api/v1/nodes/{node}", {"spec": {"unschedulable": cordoned}})

    def audited(self, agent: str, work: Callable[[], Run]) -> Run:
        """Adds the traffic of the client with this user agent, as the API server logged it."""
        with open(self.folder / "bin/audit.log", "rb") as log:
            log.seek(0, os.SEEK_END)
            run = work()
            own = re.compile(rb'^\{"kind":"Event".*"userAgent":"%s["/].*\n' % agent.encode())
            entries = [json.loads(line) for line in log if own.match(line)]
        requests = [entry for entry in entries if (entry["stage"] == "ResponseStarted") == (entry["verb"] == "watch")]
        require(bool(requests), f"the audit log has no request of {agent}")
        return Run(run.seconds, run.extras | traffic(requests))

    def etcd(self) -> Api:
        tls = ssl.create_default_context(cafile=self._secrets / "etcd-ca.crt")
        tls.load_cert_chain(self._secrets / "etcd-client.crt", self._secrets / "etcd-client.key")
        return Api(int(re.findall(r"--advertise-client-urls=\S+:(\d+)", self._started("etcd"))[0]), tls)

    def freeze_controllers(self) -> None:
        """For good. The sandbox kills them when it goes down."""
        for name in "kube-controller-manager", "kube-scheduler":
            os.kill(int(self._started(name).split()[0]), signal.SIGSTOP)

    def _started(self, name: str) -> str:
        return (self.folder / f"bin/{name}.started").read_text()


@contextlib.contextmanager
def sandbox(pools: dict[str, int]) -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory(prefix="repool-bench-") as name:
        folder = Path(name)
        wrap_binaries(folder / "bin")
        settings = {"REPOOL_REPO": "infra.git", "REPOOL_SANDBOX": "sandbox", "REPOOL_CACHE_DIR": "cache",
                    "REPOOL_KUBE_BIN": "bin", "KUBECONFIG": "kubeconfig", "KUBECACHEDIR": "kube-cache"}
        os.environ.update({variable: str(folder / path) for variable, path in settings.items()})
        call("repool", "sandbox", "up", folder / "sandbox")
        try:
            yield Sandbox(folder, pools)
        finally:
            call("repool", "sandbox", "down", folder / "sandbox")
            for variable in settings:
                del os.environ[variable]
