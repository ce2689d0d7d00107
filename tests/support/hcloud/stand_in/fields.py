"""Checks a request's body. An unknown field is refused, so that a misspelt one fails a test."""

import re
from typing import Any

from errors import Json, invalid

# A type, a tuple of types, a set of words, [the shape of each item], or {field: shape}.
Shape = Any

WORD = r"[a-zA-Z0-9]([-_.a-zA-Z0-9]{0,61}[a-zA-Z0-9])?"
HOST_PART = r"[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?"
HOST_NAME = rf"{HOST_PART}(\.{HOST_PART})*"
LABEL_KEY = rf"({HOST_NAME}/)?{WORD}"


def check(value: Any, shape: Shape, path: str = "") -> None:
    """A field whose name ends in "!" is required. Any other may be null."""
    if isinstance(shape, dict):
        check(value, dict, path or "body")
        check_object(value, shape, path + "." if path else "")
    elif isinstance(shape, list):
        check(value, list, path)
        for index, item in enumerate(value):
            check(item, shape[0], f"{path}[{index}]")
    elif isinstance(shape, set):
        if not isinstance(value, str) or value not in shape:
            raise invalid(path, "must be one of " + ", ".join(sorted(shape)))
    elif type(value) not in (shape if isinstance(shape, tuple) else (shape,)):
        raise invalid(path, "has the wrong type")


def check_object(value: Json, shape: Json, prefix: str) -> None:
    for name in value.keys() - {key.rstrip("!") for key in shape}:
        raise invalid(prefix + name, "is not a known field")
    for key, inner in shape.items():
        name = key.rstrip("!")
        if value.get(name) is not None:
            check(value[name], inner, prefix + name)
        elif key != name:
            raise invalid(prefix + name, "is required")


def labels_of(body: Json) -> dict[str, str]:
    labels = body.get("labels") or {}
    for key, value in labels.items():
        if not re.fullmatch(LABEL_KEY, key) or key.find("/") > 253 or key.startswith("hetzner.cloud/"):
            raise invalid("labels", f"the key '{key}' is not correctly formatted")
        if not isinstance(value, str) or not re.fullmatch(f"({WORD})?", value):
            raise invalid("labels", f"the value of '{key}' is not correctly formatted")
    return labels


def check_name(kind: str, name: str) -> None:
    patterns = {
        "servers": rf"(?=.{{1,63}}$){HOST_NAME}",
        "volumes": r"[a-zA-Z0-9]([-_.a-zA-Z0-9]{0,62}[a-zA-Z0-9])?",
    }
    if not re.fullmatch(patterns.get(kind, r".{1,128}"), name):
        raise invalid("name", "is not a valid name")
