"""What stands before the routes: tokens, the rate limit, the log, and the faults that tests ask for."""

import json
import math
import re
import time
from dataclasses import dataclass, field
from email.message import Message
from urllib.parse import parse_qs, unquote, urlsplit

import routes
from errors import ApiError, Json
from project import Project, without_secrets


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    text: str
    connection: int

    def body(self) -> Json:
        try:
            body = json.loads(self.text or "{}")
        except ValueError:
            body = None
        if not isinstance(body, dict):
            raise ApiError("json_error", "the body is not a JSON object")
        return body


@dataclass
class Reply:
    status: int
    text: str
    headers: dict[str, int] = field(default_factory=dict)
    drop: str | None = None  # "silent": close without a word. "midway": close in the middle of the body.


class Api:
    def __init__(self, project: Project, token: str, read_only_token: str) -> None:
        self.project = project
        self.token, self.read_only_token = token, read_only_token
        self.settings: Json = {"rate_limit": 3600, "refill_per_second": 1, "remaining": 3600, "largest_page": 50}
        self.refilled_at = 0.0
        self.faults: list[Json] = []
        self.log: list[Json] = []

    def handle(self, request: Request) -> Reply:
        line = f"{request.method} {unquote(request.target)}"
        fault: Json = {}
        try:
            self.admit(request)
            fault = self.fault_for(line)
            reply = self.route(request) if not fault or fault.get("after") else Reply(200, "{}")
        except ApiError as error:
            reply = Reply(error.status, json.dumps(error.body))
        if fault:
            reply = spoilt(reply, fault, request)
        reply.headers = self.rate_headers()
        self.log.append({"request": line, "body": request.text, "status": 0 if reply.drop else reply.status,
                         "connection": request.connection, "user_agent": request.headers["User-Agent"]})
        return reply

    def admit(self, request: Request) -> None:
        given = request.headers["Authorization"]
        if given not in (f"Bearer {self.token}", f"Bearer {self.read_only_token}"):
            raise ApiError("unauthorized", "unable to authenticate")
        self.refill()
        if self.settings["remaining"] < 1:
            raise ApiError("rate_limit_exceeded", f"limit of {self.settings['rate_limit']} requests per hour reached")
        self.settings["remaining"] -= 1
        if request.method != "GET" and given != f"Bearer {self.token}":
            raise ApiError("token_readonly", "the token is only allowed to perform GET requests")

    def refill(self) -> None:
        before, self.refilled_at = self.refilled_at, self.project.clock.now()
        gained = (self.refilled_at - before) * self.settings["refill_per_second"]
        self.settings["remaining"] = min(self.settings["rate_limit"], self.settings["remaining"] + gained)

    def rate_headers(self) -> dict[str, int]:
        limit, remaining = self.settings["rate_limit"], self.settings["remaining"]
        until_full = (limit - remaining) / (self.settings["refill_per_second"] or 1)
        return {"RateLimit-Limit": limit, "RateLimit-Remaining": math.floor(remaining),
                "RateLimit-Reset": math.ceil(time.time() + until_full)}

    def fault_for(self, line: str) -> Json:
        for fault in self.faults:
            if fault["times"] and re.search(fault["match"], line):
                fault["nth"] -= 1
                if fault["nth"] <= 0:
                    fault["times"] -= 1
                    return fault
        return {}

    def route(self, request: Request) -> Reply:
        if request.text and request.headers.get_content_type() != "application/json":
            raise ApiError("json_error", "the Content-Type is not application/json")
        url = urlsplit(request.target)
        status, body = routes.answer(self.project, request.method, url.path, parse_qs(url.query), request.body(),
                                     self.settings["largest_page"])
        return Reply(status, json.dumps(without_secrets(body)) if body else "")


def spoilt(reply: Reply, fault: Json, request: Request) -> Reply:
    if "drop" in fault:
        return Reply(reply.status, reply.text, drop=fault["drop"])
    if "body" in fault:
        return Reply(fault.get("status", 200), fault["body"])
    message = fault.get("message", "a fault that the test asked for")
    details = None
    if fault.get("echo"):
        message += f": {request.headers['Authorization']} {request.text}"
        details = {"fields": [{"name": key, "messages": [str(value)]} for key, value in request.body().items()]}
    error = ApiError(fault.get("code", "server_error"), message, details)
    return Reply(fault.get("status", error.status), json.dumps(error.body))
