"""Work that goes on after the reply. An action is always running in the reply that starts it."""

import json
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timezone

from errors import Json


def timestamp() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


class Clock:
    """Seconds for slow actions and the rate limit. A test can stop it, and move it."""

    def __init__(self) -> None:
        self.runs = True
        self.seconds = 0.0
        self.read_at = time.monotonic()

    def now(self) -> float:
        before, self.read_at = self.read_at, time.monotonic()
        if self.runs:
            self.seconds += self.read_at - before
        return self.seconds


@dataclass(eq=False)
class Action:
    shown: Json
    rule: Json  # How a test wants it to be slow or to fail.
    due: float
    after: "Action | None"
    effect: Callable[[], None]
    undo: Callable[[Json], None]  # Gets the rule, if it fails.
    event: Callable[[], Json] | None  # What the hook is told.
    polls: int = 0
    hook: threading.Thread | None = None
    hook_errors: list[str] = field(default_factory=list)

    def concerns(self, resource: Json) -> bool:
        return any(one["id"] == resource["id"] for one in self.shown["resources"])


class Actions:
    def __init__(self, clock: Clock, new_id: Callable[[], int], hook: str | None) -> None:
        self.clock, self.new_id, self.hook = clock, new_id, hook
        self.all: dict[int, Action] = {}
        self.running: list[Action] = []
        self.rules: list[Json] = []

    def start(self, command: str, resources: dict[str, Json], effect: Callable[[], None] = lambda: None, *,
              after: Json | None = None, undo: Callable[[Json], None] = lambda rule: None,
              event: Callable[[], Json] | None = None) -> Json:
        shown = {
            "id": self.new_id(), "command": command, "status": "running", "progress": 0, "started": timestamp(),
            "finished": None, "error": None,
            "resources": [{"id": one["id"], "type": kind} for kind, one in resources.items()],
        }
        rule = next((one for one in self.rules if one.get("command", command) == command and one["times"]), {})
        if rule:
            rule["times"] -= 1
        earlier = self.all[after["id"]] if after else None
        action = Action(shown, rule, self.clock.now() + rule.get("seconds", 0), earlier, effect, undo, event)
        self.all[shown["id"]] = action
        self.running.append(action)
        return shown

    def busy(self, resource: Json) -> bool:
        return any(action.concerns(resource) for action in self.running)

    def release(self) -> None:
        self.rules.clear()
        for action in self.running:
            action.rule, action.due = {}, 0

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """The actions started within succeed at its end, untouched by the rules and unknown to the hook."""
        rules, self.rules, earlier = self.rules, [], len(self.running)
        try:
            yield
        finally:
            self.rules = rules
        for action in self.running[earlier:]:
            self.finish(action, None)

    def settle(self) -> None:
        for action in list(self.running):
            earlier = action.after.shown if action.after else {"status": "success", "error": None}
            if earlier["status"] == "running" or action.rule.get("hold"):
                continue
            if action.polls < action.rule.get("polls", 0) or self.clock.now() < action.due:
                continue
            if earlier["error"] or "error" in action.rule:
                message = action.rule.get("message", "Action failed")
                self.finish(action, earlier["error"] or {"code": action.rule["error"], "message": message})
            elif self.hook_has_run(action):
                errors = action.hook_errors
                self.finish(action, {"code": "action_failed", "message": errors[0]} if errors else None)

    def finish(self, action: Action, error: Json | None) -> None:
        self.running.remove(action)
        action.shown.update(status="error" if error else "success", progress=100, finished=timestamp(), error=error)
        if error:
            action.undo(action.rule)
        else:
            action.effect()

    def hook_has_run(self, action: Action) -> bool:
        if not self.hook or not action.event:
            return True
        if not action.hook:
            arguments = ([self.hook, action.shown["command"]], action.event(), action.hook_errors)
            action.hook = threading.Thread(target=run_hook, args=arguments)
            action.hook.start()
        return not action.hook.is_alive()


def run_hook(command: list[str], event: Json, errors: list[str]) -> None:
    try:
        subprocess.run(command, input=json.dumps(event), text=True, stdout=2, check=True, timeout=300)
    except (OSError, subprocess.SubprocessError) as error:
        errors.append(str(error))
