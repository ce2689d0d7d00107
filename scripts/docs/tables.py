"""Writes Markdown tables and headings' anchors."""

import re
from collections.abc import Iterable, Sequence


def anchor(heading: str) -> str:
    """The anchor that GitHub and GitLab give to a heading with this text."""
    return re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")


def link_to(heading: str) -> str:
    return f"[{heading}](#{anchor(heading)})"


def escape(text: str) -> str:
    """Plain text as Markdown. Code between backticks stays as it is."""
    parts = text.split("`")
    parts[::2] = [re.sub(r"([\\*<\[~])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "|" + "".join(" " + cell.replace("|", "\\|") + " |" if cell else " |" for cell in cells)

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])
