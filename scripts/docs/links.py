"""Checks the relative links and anchors of all Markdown files, and the manual's paths in all other text files.

It uses no network, so links to other sites are not checked.
"""

import argparse
import os
import posixpath
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from markdown_page import Page, read_page

ROOT = Path(__file__).resolve().parents[2]

# The first branch consumes URLs, whose paths are not ours.
MENTION = re.compile(r"\w+://\S+|(?<![\w-])(?P<path>docs/[\w/.-]+\.md)\b(?:#(?P<anchor>[\w-]+))?")


def source_files(root: Path) -> set[str]:
    """The files that Git tracks or would add. Without Git, all files outside the build's own folders."""
    if (root / ".git").exists():
        command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        names = os.fsdecode(subprocess.check_output(command, cwd=root)).split("\0")
    else:
        tops = [top for top in root.iterdir() if top.name not in ("build", ".cache")]
        names = [path.relative_to(root).as_posix() for top in tops for path in [top, *top.rglob("*")]]
    return {name for name in names if (root / name).is_file()}


def references(name: str, text: str, page: Page | None) -> Iterator[tuple[int, str, str]]:
    """What a file refers to: each line number, path from the root, and anchor."""
    for line, target in page.links if page else []:
        url = urlsplit(target)
        if not url.scheme and not url.netloc:
            path = posixpath.join(posixpath.dirname(name), unquote(url.path)) if url.path else name
            yield line, posixpath.normpath(path), unquote(url.fragment)
    for line, content in enumerate(text.split("\n"), 1):
        for mention in MENTION.finditer(content) if "docs/" in content else []:
            if mention["path"]:
                yield line, mention["path"], mention["anchor"] or ""


def broken_links(root: Path) -> list[str]:
    files = source_files(root)
    targets = files | {str(folder) for name in files for folder in PurePosixPath(name).parents}
    texts = {name: (root / name).read_text(encoding="utf-8", errors="replace") for name in sorted(files)}
    pages = {name: read_page(text) for name, text in texts.items() if name.endswith(".md")}
    problems = []
    for name, text in texts.items():
        for line, path, anchor in sorted(set(references(name, text, pages.get(name)))):
            if path not in targets:
                problems.append(f"{name}:{line}: there is no file {path}")
            elif anchor and path in pages and anchor not in pages[path].anchors:
                problems.append(f"{name}:{line}: {path} has no heading #{anchor}")
    return problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, default=ROOT, help="the source tree (default: the one with this script)")
    problems = broken_links(parser.parse_args().root)
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
