"""Writes tables of the fields in a JSON Schema.

An object that has a `title` gets a section of its own. The fields of any other object are listed in the table of its
parent, with dotted names.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tables import escape, link_to, table

Node = dict[str, Any]


@dataclass(frozen=True)
class Field:
    path: str
    node: Node
    required: bool


def code(value: object) -> str:
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def has_section(node: Node) -> bool:
    return "title" in node and "properties" in node


class Schema:
    def __init__(self, root: Node) -> None:
        self.root = root

    def definition(self, node: Node) -> Node:
        definition: Node = self.root["definitions"][node["$ref"].rpartition("/")[2]]
        return definition

    def resolve(self, node: Node) -> Node:
        """Follows `$ref`. Keywords beside the `$ref`, such as a description, win."""
        return {**self.definition(node), **node} if "$ref" in node else node

    def element(self, node: Node) -> tuple[str, Node]:
        """What a list or a map holds, with the suffix for its path. Any other node is its own element."""
        if "items" in node:
            return "[]", self.resolve(node["items"])
        if isinstance(node.get("additionalProperties"), dict):
            return ".NAME", self.resolve(node["additionalProperties"])
        return "", node

    def fields(self, parent: Node, prefix: str = "") -> Iterator[Field]:
        for name, child in parent.get("properties", {}).items():
            node = self.resolve(child)
            yield Field(prefix + name, node, name in parent.get("required", []))
            suffix, element = self.element(node)
            if not has_section(element):
                yield from self.fields(element, f"{prefix}{name}{suffix}.")

    def sections(self) -> list[Node]:
        """The root, each titled object in the order of its first use, and then the unused titled definitions."""
        found: list[Node] = []

        def visit(section: Node) -> None:
            if has_section(section) and section not in found:
                found.append(section)
                for field in self.fields(section):
                    element = self.element(field.node)[1]
                    visit(self.definition(element) if "$ref" in element else element)

        for section in [self.root, *self.root.get("definitions", {}).values()]:
            visit(section)
        return found

    def type_of(self, node: Node) -> str:
        if has_section(node):
            return link_to(node["title"])
        if values := node.get("enum", [node["const"]] if "const" in node else []):
            return ", ".join(map(code, values))
        suffix, element = self.element(node)
        if suffix:
            limit = f" (up to {node['maxItems']:,})" if "maxItems" in node else ""
            return f"{'list' if suffix == '[]' else 'map'}{limit} of {self.type_of(element)}"
        if "title" in node:  # Worded for error messages, as in "a valid label value".
            return str(node["title"]).removeprefix("an ").removeprefix("a ").removeprefix("valid ")
        types = node.get("type", "any")
        name = types if isinstance(types, str) else " or ".join(each for each in types if each != "null")
        if "maximum" in node:
            return f"{name}, {node['minimum']} to {node['maximum']}"
        return f"{name} (up to {node['maxLength']:,} characters)" if "maxLength" in node else name


def meaning(node: Node) -> str:
    text = escape(node.get("description", ""))
    if "deprecationMessage" in node:
        text += " **Deprecated.** " + escape(node["deprecationMessage"])
    if "examples" in node:
        text += " Examples: " + ", ".join(map(code, node["examples"])) + "."
    return text.strip()


def input_table(schema: Schema, section: Node) -> str:
    def default(field: Field) -> str:
        return "Required" if field.required else code(field.node["default"]) if "default" in field.node else ""

    return table(["Field", "Type", "Default", "Meaning"],
                 ([code(field.path), schema.type_of(field.node), default(field), meaning(field.node)]
                  for field in schema.fields(section)))


def output_table(schema: Schema, section: Node) -> str:
    return table(["Field", "Type", "Meaning"],
                 ([code(field.path), schema.type_of(field.node) + ("" if field.required else "; optional"),
                   meaning(field.node)] for field in schema.fields(section)))


def field_sections(roots: list[Node], *, output: bool) -> list[str]:
    """The sections of one page. A section that several schemas have alike is written once."""
    written: dict[str, str] = {}
    for root in roots:
        schema = Schema(root)
        for section in schema.sections():
            title = section["title"]
            text = "\n\n".join([f"{'##' if section is root else '###'} {title}", meaning(section),
                                (output_table if output else input_table)(schema, section)])
            if written.setdefault(title, text) != text:
                raise ValueError(f"two different objects have the title '{title}', so links to it would be ambiguous")
    return list(written.values())
