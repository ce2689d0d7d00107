"""A stand-in for the Hetzner Cloud API. It prints its endpoint, and serves until its parent ends."""

import argparse
import os
import signal
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import IPv4Network
from socketserver import TCPServer
from typing import Any

import control
from api import Api, Reply, Request
from project import Project


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, api: Api) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.api = api
        self.lock = threading.Lock()
        self.parent = os.getppid()

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own would ask DNS for this host's name.

    def service_actions(self) -> None:
        if os.getppid() != self.parent:
            raise SystemExit
        if self.api.project.actions.hook:
            with self.lock:
                self.api.project.actions.settle()

    def answer(self, request: Request) -> Reply:
        with self.lock:
            try:
                self.api.project.actions.settle()
                if request.target.startswith("/v1/"):
                    return self.api.handle(request)
                return control.handle(self.api, request)
            except Exception:
                # Not a status that clients retry, which would hide the bug.
                return Reply(418, "the stand-in failed: " + traceback.format_exc())


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def serve(self) -> None:
        text = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode(errors="replace")
        reply = self.server.answer(Request(self.command, self.path, self.headers, text, self.client_address[1]))
        if reply.drop:
            self.close_connection = True
        if reply.drop == "silent":
            return
        data = reply.text.encode()
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, str(value))
        if data:
            self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[:len(data) // 2] if reply.drop else data)

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            pass  # Tests kill their clients.

    def log_message(self, *arguments: Any) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(prog="stand_in", description=__doc__)
    parser.add_argument("--network", type=IPv4Network, default="127.77.0.0/16", help="where servers' addresses are")
    parser.add_argument("--hook", help="a program that makes the servers real")
    options = parser.parse_args()
    token = os.environ.get("HCLOUD_TOKEN") or parser.error("HCLOUD_TOKEN must hold the token to accept")
    if not options.network.is_loopback and not options.hook:
        parser.error("without --hook, --network must be within 127.0.0.0/8")
    server = Server(Api(Project(options.network, options.hook), token, token[::-1]))
    # A hook that is running is waited for.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"http://127.0.0.1:{server.server_address[1]}/v1", flush=True)
    try:
        server.serve_forever(poll_interval=0.1)
    except KeyboardInterrupt:
        pass


main()
