"""SSH keys."""

import base64
import hashlib

from errors import Json, invalid, not_unique
from fields import check
from project import Project


def fingerprint(public_key: str) -> str:
    try:
        kind, encoded = public_key.split()[:2]
        blob = base64.b64decode(encoded, validate=True)
    except ValueError:
        raise invalid("public_key", "is not a public key") from None
    if not blob.startswith(len(kind).to_bytes(4, "big") + kind.encode()):
        raise invalid("public_key", "is not a public key")
    return hashlib.md5(blob).digest().hex(":")


def create(project: Project, body: Json) -> Json:
    check(body, {"name!": str, "public_key!": str, "labels": dict})
    digest = fingerprint(body["public_key"])
    if any(key["fingerprint"] == digest for key in project.items["ssh_keys"]):
        raise not_unique("public_key")
    key = project.draft("ssh_keys", body) | {"fingerprint": digest, "public_key": body["public_key"]}
    project.items["ssh_keys"].append(key)
    return {"ssh_key": key}


def delete(project: Project, key: Json) -> None:
    project.items["ssh_keys"].remove(key)
