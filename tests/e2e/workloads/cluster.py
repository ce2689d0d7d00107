"""A sandbox cluster as the shapes see it: its pods and Nodes as they change, and webhooks on loopback."""
import base64
import http.client
import http.server
import json
import ssl
import sys
import threading
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "faults/chaos"))
from rig import NODES, PROGRAM, manifest, output_of, require, run, running_rig  # noqa: E402

__all__ = ["Cluster", "Webhook", "holds_within", "is_ready", "manifest", "name_of", "require", "running_rig"]


def holds_within(seconds, condition):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def is_ready(pod):
    conditions = pod["status"].get("conditions", [])
    return "deletionTimestamp" not in pod["metadata"] and any(
        condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions)


def name_of(item):
    return item["metadata"]["name"]


class Cluster:
    def __init__(self, rig):
        self.folder = rig.folder
        self._api = rig.api()
        self.kubeconfig = rig.folder / "kubeconfig"
        self.kubeconfig.write_text(output_of(PROGRAM, "kubeconfig", "prod", "--sandbox", rig.sandbox))
        self.shapes = []  # Each is told of every change.
        self._pods, self._nodes = {}, {}
        self._lock = threading.RLock()
        for path, store in (("/api/v1/pods", self._pods), (NODES, self._nodes)):
            # Listed before any shape is deployed, since some count the nodes.
            listed = self.call("GET", path)
            store.update((item["metadata"]["uid"], item) for item in listed["items"])
            version = listed["metadata"]["resourceVersion"]
            threading.Thread(target=self._follow, args=(path, store, version), daemon=True).start()

    def call(self, method, path, body=None):
        """None if the object is not there."""
        try:
            with self._api.open(method, path, body) as response:
                return json.load(response)
        except http.client.HTTPException as error:
            if ": 404 " not in str(error):
                raise
            return None

    def add(self, shape):
        with self._lock:
            self.shapes.append(shape)
            shape.act()

    def kubectl(self, *arguments):
        return run("kubectl", "--kubeconfig", self.kubeconfig, "--cache-dir", self.folder / "kubectl", *arguments)

    def pods(self, namespace):
        with self._lock:
            pods = [pod for pod in self._pods.values() if pod["metadata"]["namespace"] == namespace]
        return sorted(pods, key=name_of)

    def node_of(self, pod):
        with self._lock:
            return next((node for node in self._nodes.values() if name_of(node) == pod["spec"].get("nodeName")), None)

    def nodes(self, pool=None):
        with self._lock:
            return sorted((node for node in self._nodes.values()
                           if pool in (None, node["metadata"]["labels"]["repool.dev/pool"])), key=name_of)

    def is_on_cordoned_node(self, pod):
        node = self.node_of(pod)
        return node is not None and node["spec"].get("unschedulable", False)

    def _follow(self, path, store, version):
        try:
            while True:
                with self._api.open("GET", f"{path}?watch=true&timeoutSeconds=120&resourceVersion={version}") as events:
                    for event in map(json.loads, events):
                        version = event["object"]["metadata"]["resourceVersion"]
                        self._take(event, store)
        except (OSError, http.client.HTTPException) as error:
            # The sandbox has gone down, unless a shape is left to say so.
            for shape in self.shapes:
                shape.faults.add(f"the watch of {path} has ended: {error}")

    def _take(self, event, store):
        uid = event["object"]["metadata"]["uid"]
        with self._lock:
            store[uid] = event["object"]
            if event["type"] == "DELETED":
                del store[uid]
            for shape in self.shapes:
                shape.on_change()


class Webhook(http.server.ThreadingHTTPServer):
    """`decide` gets an AdmissionRequest, and returns why it is denied, or nothing. If it raises, the call fails."""

    def __init__(self, folder, host, decide):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
                denial = decide(request)
                response = {"uid": request["uid"], "allowed": not denial, "status": {"message": denial or ""}}
                review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(review).encode())

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        key, certificate = folder / f"{host}.key", folder / f"{host}.crt"
        output_of("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-subj",
                  "/CN=webhook", "-addext", f"subjectAltName=DNS:{host}", "-keyout", key, "-out", certificate)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.authority = base64.b64encode(certificate.read_bytes()).decode()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request, client_address):
        pass
