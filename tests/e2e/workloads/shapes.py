"""Workloads as people run them, with their operators where those matter."""
import time

from cluster import holds_within, is_ready, name_of, require
from shape import Shape

GATED = [{"conditionType": "example.com/up"}]
RECREATE = {"strategy": {"type": "Recreate"}}


def owner(kind, name, uid, group="example.com"):
    return {"apiVersion": f"{group}/v1", "kind": kind, "name": name, "uid": uid, "controller": True}


class SingleReplica(Shape):
    named_as = "SingleReplica"

    def deploy(self):
        kind = self.dice.choice(["Deployment", "StatefulSet"])
        self.controller(kind, "app", 1, **(RECREATE if kind == "Deployment" else {}))

    def prepare(self):
        if self.dice.random() < 0.4:
            self.budget({"app": "app"}, maxUnavailable=1)
            self.await_budget(1)


class Surging(Shape):
    """No replica may be down, by its strategy and perhaps by its PDB."""

    def deploy(self):
        self.controller("Deployment", "app", self.dice.randint(1, 3))
        self.least_ready = self.wanted
        if self.dice.random() < 0.6:
            self.budget({"app": "app"}, minAvailable=self.dice.choice([self.wanted, "80%"]))


class SurgingInFullQuota(Shape):
    def deploy(self):
        self.controller("Deployment", "app", 2)
        self.least_ready = 1

    def prepare(self):
        self.limit({"pods": "2"})


class Replicas(Shape):
    def deploy(self):
        self.controller(self.dice.choice(["Deployment", "StatefulSet"]), "app", self.dice.randint(2, 4))
        self.least_ready = self.wanted - 1
        if self.dice.random() < 0.5:
            self.budget({"app": "app"}, maxUnavailable=1)


class BrokenBefore(Shape):
    def deploy(self):
        self.controller("Deployment", "app", 2, self.template("app", readinessGates=GATED))
        self.wanted = 0


class OrderedWithBrokenReplica(Shape):
    causes = ("would not make it again while pod",)
    least_ready = 2
    is_broken = False

    def deploy(self):
        self.controller("StatefulSet", "db", 3, self.template("db", readinessGates=GATED))

    def act(self):
        for pod in self.pods():
            if name_of(pod) != "db-0" or not self.is_broken:
                self.open_gate_of(pod)

    def prepare(self):
        self.is_broken = True
        self.wanted = 2
        self.cluster.call("PATCH", self.path("Pod", "db-0"),
                          {"metadata": {"annotations": {"sandbox.repool.dev/ready-after": "1h"}}})
        require(holds_within(60, lambda: len(self.ready_pods()) == 2), "db-0 does not break")


class Daemons(Shape):
    def deploy(self):
        self.controller("DaemonSet", "agent", len(self.cluster.nodes(self.old_pool)))

    def is_up(self):
        pods = [pod for pod in self.pods() if self.cluster.node_of(pod)]
        return len(pods) >= (1 if self.is_watched else self.wanted) and all(map(is_ready, pods))


class DaemonsOnlyOnOldNodes(Daemons):
    causes = ("edge works on the old nodes",)

    def deploy(self):
        self.controller("DaemonSet", "edge", len(self.cluster.nodes(self.old_pool)),
                        self.template("edge", readinessGates=GATED))

    def act(self):
        for pod in self.pods():
            if f"-{self.old_pool}-" in pod["spec"].get("nodeName", ""):
                self.open_gate_of(pod)


class DaemonsRefused(Daemons):
    causes = ("its pod cannot be created",)

    def prepare(self):
        self.enforce_pod_security()


class PodForEachNode(Shape):
    """Its operator makes one for each compute node."""

    def deploy(self):
        self.wanted = 2
        self.made = {}

    def act(self):
        nodes = [name_of(node) for node in self.cluster.nodes()
                 if node["metadata"]["labels"]["repool.dev/role"] == "compute"]
        for node in set(nodes) - set(self.made):
            self.made[node] = f"store-{len(self.made)}"
            self.create("Pod", self.made[node], self.template("store", nodeName=node)["spec"],
                        ownerReferences=[owner("StorageCluster", "store", self.namespace)])


class BesideOwnReplicas(Shape):
    def deploy(self):
        term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "app"}}}
        self.controller("Deployment", "app", 2, self.template(
            "app", affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}))


class UnderNewLimits(Shape):
    """Its running pods have a default limit that is now too high, and that new ones do not get."""

    def deploy(self):
        self.create("LimitRange", "cpu", {"limits": [{"type": "Container", "default": {"cpu": "2"}}]})
        self.controller(self.dice.choice(["Deployment", "StatefulSet"]), "app", 2)

    def prepare(self):
        limits = [{"type": "Container", "default": {"cpu": "500m"}, "max": {"cpu": "1"}}]
        self.cluster.call("PATCH", self.path("LimitRange", "cpu"), {"spec": {"limits": limits}})


class JobWithRetries(Shape):
    retries = 6
    annotations = {}

    def deploy(self):
        self.wanted = 1
        template = self.template("work", annotations=self.annotations, restartPolicy="Never")
        self.create("Job", "work", {"backoffLimit": self.retries, "template": template})

    def prepare(self):
        self.wanted = 0

    def is_up(self):
        status = self.cluster.call("GET", self.path("Job", "work"))["status"]
        return status.get("failed", 0) <= self.retries and super().is_up()


class JobWithoutRetry(JobWithRetries):
    """It ends shortly after its node is cordoned; if it is the only shape, not before the other old nodes have gone."""
    named_as = "WaitsForJob"
    retries = 0
    is_told = False

    def act(self):
        is_last = len(self.cluster.nodes(self.old_pool)) == 1 or len(self.cluster.shapes) > 1
        for pod in self.ready_pods():
            if is_last and self.cluster.is_on_cordoned_node(pod) and not self.is_told:
                self.is_told = True
                age = time.time() - self.began
                self.cluster.call("PATCH", self.path("Pod", name_of(pod)), {
                    "metadata": {"annotations": {"sandbox.repool.dev/finish-after": f"{int(age * 1000) + 2000}ms"}}})

    def deploy(self):
        self.began = time.time()
        super().deploy()

    def judge(self):
        if any("deletionTimestamp" in pod["metadata"] and pod["status"]["phase"] != "Succeeded" for pod in self.pods()):
            self.faults.add("its pod was evicted")


class UndisturbedJob(JobWithoutRetry):
    retries = 6
    annotations = {"karpenter.sh/do-not-disrupt": "true"}


class UndisturbedServer(Shape):
    named_as = "DoNotDisruptIgnored"

    def deploy(self):
        self.controller("Deployment", "app", 2, self.template(
            "app", annotations={"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}))


class HardSpread(Shape):
    least_ready = 2

    def deploy(self):
        spread = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule",
                  "labelSelector": {"matchLabels": {"app": "shop"}}}
        self.controller("Deployment", "shop", self.dice.randint(5, 7),
                        self.template("shop", topologySpreadConstraints=[spread]))


class ToleratesCordon(Shape):
    """It prefers the old nodes, and so comes back to one for as long as any is there."""
    def deploy(self):
        self.seen = set()
        old = {"matchExpressions": [{"key": "repool.dev/pool", "operator": "In", "values": [self.old_pool]}]}
        affinity = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": old}]}
        self.controller("Deployment", "operator", 1, self.template(
            "operator", tolerations=[{"operator": "Exists"}], affinity={"nodeAffinity": affinity}))
        self.most_pods = 1 + 2 * len(self.cluster.nodes(self.old_pool))

    def judge(self):
        self.seen.update(map(name_of, self.pods()))
        if len(self.seen) > self.most_pods:
            self.faults.add("it is evicted in a loop")


class OneService(Shape):
    least_ready = 1
    kind = "Deployment"

    def owners(self):
        self.create("Service", "shop", {"clusterIP": "None", "selector": {"serves": "shop"}})
        return []

    def deploy(self):
        owners = self.owners()
        beside = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": {
                      "topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"serves": "shop"}}}}]}
        for name in ("blue", "green"):
            template = self.template(name, {"serves": "shop"}, affinity={"podAffinity": beside})
            self.controller(self.kind, name, 1, template, owners)
            require(holds_within(60, self.is_up), f"{name} does not start")


class OneOwner(OneService):
    def owners(self):
        self.kind = self.dice.choice(["ReplicaSet", "StatefulSet"])
        return [owner("Rollout", "shop", self.namespace)]


class OperatorThatAwaitsEviction(Shape):
    def deploy(self):
        self.controller("Deployment", "guest", 1)
        self.budget({"app": "guest"}, minAvailable=1)
        self.webhook("pods/eviction", self.migrate)

    def migrate(self, request):
        self.cluster.call("DELETE", self.path("Pod", request["name"]))
        return "the guest is being migrated"


class AdmissionBackend(Shape):
    """All other namespaces need its webhook, which answers only a second after a backend has become Ready."""
    strategy = RECREATE

    def deploy(self):
        self.answers_from = None
        self.controller("Deployment", "backend", 1, **self.strategy)

    def act(self):
        self.answers_from = (self.answers_from or time.monotonic() + 1) if self.ready_pods() else None

    def admit(self, request):
        if self.answers_from is None or time.monotonic() < self.answers_from:
            # A DaemonSet's pods, and a Job's after its back-off, come when they will.
            if self.is_watched and not request["dryRun"] and request["object"]["metadata"]["ownerReferences"][0][
                    "kind"] in ("ReplicaSet", "StatefulSet"):
                self.faults.add(f"a pod of {request['namespace']} needed the webhook while it was down")
            raise ConnectionError

    def prepare(self):
        require(holds_within(60, lambda: self.answers_from and time.monotonic() > self.answers_from), "no answer")
        others = [shape.namespace for shape in self.cluster.shapes if type(shape) in (SingleReplica, Replicas)]
        self.webhook("pods", self.admit, {"app": "backend"},
                     {"key": "kubernetes.io/metadata.name", "operator": "In", "values": others + ["none"]})


class BackendOfItself(AdmissionBackend):
    causes = ("WebhookBlocksItself",)
    least_ready = 1

    def prepare(self):
        self.webhook("pods", self.admit, {"app": "backend"})


class SurgingBackendOfItself(BackendOfItself):
    causes = ()
    strategy = {}


class RefusedByPodSecurity(Shape):
    causes = ("violates PodSecurity",)
    least_ready = 1

    def deploy(self):
        if self.dice.random() < 0.5:
            self.controller("Deployment", "app", 1)
            return
        # Its template is valid only with the volume that its controller adds.
        template = self.template("app")
        template["spec"]["containers"][0]["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
        size, modes = {"storage": "1Gi"}, ["ReadWriteOnce"]
        claim = {"storageClassName": "", "accessModes": modes, "resources": {"requests": size}}
        self.cluster.call("POST", "/api/v1/persistentvolumes", {"metadata": {"name": self.namespace}, "spec": {
            "capacity": size, "accessModes": modes, "nfs": {"server": "nfs.invalid", "path": "/"}}})
        self.controller("StatefulSet", "app", 1, template, volumeClaimTemplates=[
            {"metadata": {"name": "data"}, "spec": claim | {"volumeName": self.namespace}}])

    def prepare(self):
        self.enforce_pod_security()


class PastQuota(Shape):
    causes = ("would be refused: exceeded quota: cpu",)
    least_ready = 1
    quota = "5m"

    def deploy(self):
        self.controller("StatefulSet", "app", 1, updateStrategy={"type": "OnDelete"})

    def prepare(self):
        self.limit({"requests.cpu": self.quota})


class OutgrowsQuota(PastQuota):
    """Its next pod asks for more than the last, which no dry run shows while the last still counts."""
    causes = ("cannot be created: exceeded quota: cpu",)
    goes_down = True
    least_ready = 0
    quota = "1"

    def prepare(self):
        larger = {"name": "main", "image": "none", "resources": {"requests": {"cpu": "2"}}}
        self.cluster.call("PATCH", self.path("StatefulSet", "app"),
                          {"spec": {"template": {"spec": {"containers": [larger]}}}})
        super().prepare()


class HeldByFinalizer(Shape):
    causes = ("held by the finalizer example.com/backup",)

    def deploy(self):
        self.controller("Deployment", "app", 1)

    def prepare(self):
        self.cluster.call("PATCH", self.path("Pod", name_of(self.pods()[0])),
                          {"metadata": {"finalizers": ["example.com/backup"]}})


class BudgetForAll(Shape):
    causes = ("BudgetNeverAllows",)
    least_ready = 2

    def deploy(self):
        self.controller("Deployment", "app", 2, **RECREATE)
        self.budget({"app": "app"}, minAvailable=2)


class Zalando(Shape):
    least_ready = 1

    def deploy(self):
        self.master = "db-0"
        apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "db"}}}
        self.controller("StatefulSet", "db", 2, self.template(
            "db", affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}))

    def label(self, name, role):
        self.cluster.call("PATCH", self.path("Pod", name), {"metadata": {"labels": {"spilo-role": role}}})

    def prepare(self):
        self.label(self.master, "master")
        self.budget({"app": "db", "spilo-role": "master"}, minAvailable=1)
        self.await_budget(0)

    def act(self):
        is_cordoned = {name_of(pod): self.cluster.is_on_cordoned_node(pod) for pod in self.ready_pods()}
        other = "db-1" if self.master == "db-0" else "db-0"
        if not is_cordoned.get(self.master):
            return
        if is_cordoned.get(other) is False:
            self.label(other, "master")
            self.label(self.master, "replica")
            self.master = other


class RookMonitors(Shape):
    """Its budget is at 0, as while a monitor is down, until the rollout has begun."""
    least_ready = 2

    def deploy(self):
        self.is_raised = False
        for name in "abc":
            self.controller("Deployment", f"mon-{name}", 1, self.template("rook-ceph-mon", {"mon": name}))
        self.budget({"app": "rook-ceph-mon"}, maxUnavailable=0)

    def act(self):
        if not self.is_raised and any(map(self.cluster.is_on_cordoned_node, self.pods())):
            self.is_raised = True
            self.cluster.call("PATCH", self.path("PodDisruptionBudget", "budget"), {"spec": {"maxUnavailable": 1}})


class SingleCloudNativePG(Shape):
    causes = ("enablePDB: false",)
    least_ready = 1

    def deploy(self):
        self.wanted = 1
        owners = [owner("Cluster", "pg", self.namespace, "postgresql.cnpg.io")]
        labels = {"cnpg.io/cluster": "pg", "cnpg.io/instanceRole": "primary"}
        self.create("Pod", "pg-1", self.template("pg")["spec"], labels=labels, ownerReferences=owners)
        self.budget(labels, owners, minAvailable=1)


PASSING = [SingleReplica, Replicas, BrokenBefore, Daemons, JobWithRetries, JobWithoutRetry, UndisturbedJob,
           UndisturbedServer, HardSpread, ToleratesCordon, OneService, OneOwner, OperatorThatAwaitsEviction,
           AdmissionBackend, Zalando, RookMonitors, PodForEachNode, BesideOwnReplicas, UnderNewLimits, Surging,
           SurgingInFullQuota, SurgingBackendOfItself]
HOLDING = [OrderedWithBrokenReplica, DaemonsOnlyOnOldNodes, DaemonsRefused, BackendOfItself, RefusedByPodSecurity,
           PastQuota, OutgrowsQuota, HeldByFinalizer, BudgetForAll, SingleCloudNativePG]
