"""What all shapes of workload share. Each has a namespace of its own."""
from cluster import Webhook, holds_within, is_ready, name_of, require

PATHS = {"Deployment": "/apis/apps/v1", "StatefulSet": "/apis/apps/v1", "DaemonSet": "/apis/apps/v1",
         "ReplicaSet": "/apis/apps/v1", "Job": "/apis/batch/v1", "PodDisruptionBudget": "/apis/policy/v1"}
WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"


class Shape:
    causes = ()  # If it holds a rollout: what the status has to say, any one of these.
    goes_down = False  # It is down while it holds one.
    named_as = None  # A risk that the plan has to have.
    least_ready = 0  # At every moment of the rollout.

    def __init__(self, cluster, namespace, dice, old_pool):
        self.cluster, self.namespace, self.dice, self.old_pool = cluster, namespace, dice, old_pool
        self.wanted = 0
        self.faults = set()
        self.is_watched = False
        self._made = []
        self._servers = []
        cluster.call("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
        require(holds_within(60, lambda: cluster.call("GET", self.path("ServiceAccount", "default"))), "no account")

    def deploy(self):
        raise NotImplementedError

    def prepare(self):
        """Once it is up."""

    def act(self):
        """As its operator, after each change to a pod or a Node."""

    def judge(self):
        """Likewise, but only while repool is at work."""
        if len(self.ready_pods()) < self.least_ready:
            self.faults.add(f"fewer than {self.least_ready} pods were Ready")

    def on_change(self):
        self.act()
        if self.is_watched:
            self.judge()

    def is_up(self):
        return len([pod for pod in self.ready_pods() if self.cluster.node_of(pod)]) >= self.wanted

    def pods(self):
        return self.cluster.pods(self.namespace)

    def ready_pods(self):
        return [pod for pod in self.pods() if is_ready(pod)]

    def path(self, kind, name=""):
        return f"{PATHS.get(kind, '/api/v1')}/namespaces/{self.namespace}/{kind.lower()}s/{name}".rstrip("/")

    def create(self, kind, name, spec=None, **metadata):
        self._made.append(self.path(kind, name))
        body = {"metadata": {"name": name, **metadata}}
        return self.cluster.call("POST", self.path(kind), body | ({} if spec is None else {"spec": spec}))

    def template(self, app, labels=None, annotations=None, **spec):
        timing = {"sandbox.repool.dev/ready-after": self.dice.choice(["0s", "100ms", "400ms"]),
                  "sandbox.repool.dev/stop-after": self.dice.choice(["0s", "200ms"])}
        resources = {"requests": {"cpu": self.dice.choice(["10m", "100m", "250m"])}}
        return {"metadata": {"labels": {"app": app} | (labels or {}), "annotations": timing | (annotations or {})},
                "spec": {"nodeSelector": {"repool.dev/role": "compute"}, "terminationGracePeriodSeconds": 2,
                         "containers": [{"name": "main", "image": "none", "resources": resources}]} | spec}

    def controller(self, kind, name, replicas, template=None, owners=(), **spec):
        require(replicas > 0, f"{kind} {name} would be up with no pod")
        self.wanted += replicas
        template = template or self.template(name)
        spec |= {"selector": {"matchLabels": template["metadata"]["labels"]}, "template": template}
        return self.create(kind, name, spec | ({} if kind == "DaemonSet" else {"replicas": replicas}),
                           ownerReferences=list(owners))

    def budget(self, labels, owners=(), **spec):
        self.create("PodDisruptionBudget", "budget", spec | {"selector": {"matchLabels": labels}},
                    ownerReferences=list(owners))

    def await_budget(self, allowed):
        def is_current():
            status = self.cluster.call("GET", self.path("PodDisruptionBudget", "budget"))["status"]
            return status["currentHealthy"] > 0 and status["disruptionsAllowed"] == allowed
        require(holds_within(60, is_current), f"the budget of {self.namespace} is not counted")

    def limit(self, hard):
        self.create("ResourceQuota", "cpu", {"hard": hard})
        path = self.path("ResourceQuota", "cpu")
        require(holds_within(60, lambda: "used" in self.cluster.call("GET", path)["status"]), "no quota is counted")

    def enforce_pod_security(self):
        self.cluster.call("PATCH", f"/api/v1/namespaces/{self.namespace}",
                          {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}})

    def open_gate_of(self, pod):
        """For a pod with the readiness gate example.com/up."""
        conditions = pod["status"].get("conditions", [])
        if pod["status"]["phase"] == "Running" and all(one["type"] != "example.com/up" for one in conditions):
            patch = {"status": {"conditions": conditions + [{"type": "example.com/up", "status": "True"}]}}
            self.cluster.call("PATCH", self.path("Pod", name_of(pod)) + "/status", patch)

    def webhook(self, resource, decide, selector=None, namespaces=None):
        """The API server reaches it on loopback, as a Service of the type ExternalName."""
        server = Webhook(self.cluster.folder, f"hook.{self.namespace}.svc", decide)
        self._servers.append(server)
        self.create("Service", "hook", {"type": "ExternalName", "externalName": "localhost", "selector": selector})
        self._made.append(f"{WEBHOOKS}/{self.namespace}")
        self.cluster.call("POST", WEBHOOKS, {"metadata": {"name": self.namespace}, "webhooks": [{
            "name": f"{self.namespace}.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "NoneOnDryRun",
            "clientConfig": {"caBundle": server.authority,
                             "service": {"namespace": self.namespace, "name": "hook", "port": server.server_port}},
            "namespaceSelector": {"matchExpressions": [namespaces or {
                "key": "kubernetes.io/metadata.name", "operator": "In", "values": [self.namespace]}]},
            "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": [resource]}]}]})

    def remove(self):
        for path in reversed(self._made):
            self.cluster.call("DELETE", path + "?propagationPolicy=Background")
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def is_gone(self):
        for pod in self.pods():
            self.cluster.call("PATCH", self.path("Pod", name_of(pod)), {"metadata": {"finalizers": None}})
            self.cluster.call("DELETE", self.path("Pod", name_of(pod)) + "?gracePeriodSeconds=0")
        return not self.pods()
