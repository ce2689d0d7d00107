"""Filters, sorting and pages."""

import re
from collections.abc import Callable

from errors import Json, invalid
from fields import LABEL_KEY, WORD

Query = dict[str, list[str]]
Labels = dict[str, str]

FILTERS = {
    "servers": "name label_selector sort status",
    "volumes": "name label_selector sort status",
    "firewalls": "name label_selector sort",
    "placement_groups": "name label_selector sort type",
    "ssh_keys": "name label_selector sort fingerprint",
    "images": "name label_selector sort type status architecture bound_to include_deprecated",
    "server_types": "name",
    "locations": "name sort",
    "actions": "id sort status",
}


def condition(term: str) -> Callable[[Labels], bool]:
    if bare := re.fullmatch(rf"(?P<absent>!?)(?P<key>{LABEL_KEY})", term):
        return lambda labels: (bare["key"] in labels) != bool(bare["absent"])
    value = f"(?:{WORD})?"
    found = re.fullmatch(rf"(?P<key>{LABEL_KEY}) *(?P<test>==?|!=) *(?P<values>{value})", term) or re.fullmatch(
        rf"(?P<key>{LABEL_KEY}) +(?P<test>in|notin) *\((?P<values>{value}(, *{value})*)\)", term)
    if not found:
        raise invalid("label_selector", f"cannot parse '{term}'")
    key, values = found["key"], re.split(", *", found["values"])
    negated = found["test"] in ("!=", "notin")
    return lambda labels: (labels.get(key) in values) != negated


def selector(text: str) -> Callable[[Labels], bool]:
    conditions = [condition(term.strip()) for term in re.split(r",(?![^(]*\))", text)]
    return lambda labels: all(holds(labels) for holds in conditions)


def filtered(kind: str, items: list[Json], query: Query) -> list[Json]:
    if kind == "images" and query.get("include_deprecated") != ["true"]:
        items = [item for item in items if not item["deprecation"]]
    for name, values in query.items():
        if name not in FILTERS[kind].split() + ["page", "per_page"]:
            raise invalid(name, "is not a known parameter")
        if name == "label_selector":
            matches = selector(values[-1])
            items = [item for item in items if matches(item["labels"])]
        elif name not in ("sort", "include_deprecated", "page", "per_page"):
            items = [item for item in items if str(item[name]) in values]
    return items


def ordered(kind: str, items: list[Json], query: Query) -> list[Json]:
    keys = {"actions": "id|command|status|started", "ssh_keys": "id|name", "locations": "id|name"}
    for order in reversed(query.get("sort", [])):
        if not re.fullmatch(f"({keys.get(kind, 'id|name|created')})(:asc|:desc)?", order):
            raise invalid("sort", f"cannot sort by '{order}'")
        items = sorted(items, key=lambda item: item[order.split(":")[0]] or "", reverse=order.endswith(":desc"))
    return items


def positive(query: Query, name: str, default: int) -> int:
    text = query.get(name, [str(default)])[-1]
    if not re.fullmatch("[1-9][0-9]*", text):
        raise invalid(name, "must be a positive number")
    return int(text)


def page_of(kind: str, items: list[Json], query: Query, largest: int) -> Json:
    items = ordered(kind, filtered(kind, items, query), query)
    page, size = positive(query, "page", 1), min(positive(query, "per_page", 25), largest)
    last = max(1, -(-len(items) // size))
    pagination = {
        "page": page, "per_page": size, "previous_page": page - 1 or None,
        "next_page": page + 1 if page < last else None, "last_page": last, "total_entries": len(items),
    }
    return {kind: items[(page - 1) * size:page * size], "meta": {"pagination": pagination}}
