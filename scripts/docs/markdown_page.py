"""Finds the links and the anchors of a Markdown page. Raw HTML is not read."""

from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from tables import anchor

PARSER = MarkdownIt("commonmark").enable("table")


@dataclass
class Page:
    anchors: set[str] = field(default_factory=set)
    links: list[tuple[int, str]] = field(default_factory=list)  # Each line number and target, images included.

    def add_heading(self, text: str) -> None:
        name, repeats = anchor(text), 0
        while name in self.anchors:
            repeats += 1
            name = f"{anchor(text)}-{repeats}"
        self.anchors.add(name)


def read_page(text: str) -> Page:
    page = Page()
    line, previous = 1, ""
    for block in PARSER.parse(text):
        if block.map:
            line = block.map[0] + 1
        tokens = block.children or []
        if previous == "heading_open":
            page.add_heading("".join(token.content for token in tokens if token.type in ("text", "code_inline")))
        for token in tokens:
            if token.type in ("softbreak", "hardbreak"):
                line += 1
            elif token.type in ("link_open", "image"):
                page.links.append((line, str(token.attrGet("href") or token.attrGet("src") or "")))
        previous = block.type
    return page
