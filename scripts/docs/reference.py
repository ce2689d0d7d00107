"""Writes the generated pages of the manual, from the built program and the JSON Schemas."""

import argparse
import difflib
import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from field_tables import field_sections
from flag_tables import flag_sections
from man_page import read_commands

ROOT = Path(__file__).resolve().parents[2]

INPUT_LEGEND = "A required field inside an optional object is required only when you write that object."


def page(title: str, source: str, introduction: str, blocks: Iterable[str]) -> str:
    notice = f"> `make docs` generates this page from {source}. Do not edit the page by hand."
    return "\n\n".join([f"# {title}", notice, introduction, *blocks]) + "\n"


def field_page(root: Path, title: str, schemas: list[str], introduction: str, *, output: bool = False) -> str:
    files = [f"{name}.schema.json" for name in schemas]
    roots = [json.loads((root / "schema" / file).read_text(encoding="utf-8")) for file in files]
    source = ", ".join(f"[{file}](../../schema/{file})" for file in files)
    return page(title, source, introduction, field_sections(roots, output=output))


def generate(root: Path, man_page: str) -> dict[Path, str]:
    """The text of each generated page, by its path from `root`."""
    folder = Path("docs/reference")
    return {
        folder / "flags.md": page(
            "Flags", "the program's help texts",
            "[Commands](commands.md) says what each command does, and lists the exit codes.",
            flag_sections(read_commands(man_page))),
        folder / "manifest-fields.md": field_page(
            root, "InputManifest fields", ["input-manifest"],
            f"[The InputManifest](manifest.md) has the rules that span fields, and the limits.\n{INPUT_LEGEND}"),
        folder / "policy-fields.md": field_page(
            root, "RolloutPolicy fields", ["rollout-policy", "known-risks"],
            f"[The RolloutPolicy](policy.md) has examples, and the rules that span fields.\n{INPUT_LEGEND}"),
        folder / "output-fields.md": field_page(
            root, "JSON output fields", ["status", "plan", "history"],
            "[Status and plans](status.md) explains the phases, conditions and wait reasons.", output=True),
    }


def differences(root: Path, pages: dict[Path, str]) -> str:
    """A diff from the files to `pages`. It is empty if every file is current."""
    lines: list[str] = []
    for path, text in pages.items():
        present = (root / path).read_text(encoding="utf-8") if (root / path).exists() else ""
        lines += difflib.unified_diff(present.splitlines(True), text.splitlines(True), str(path), "generated", n=0)
    return "".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail with a diff if a page is stale")
    parser.add_argument("--root", type=Path, default=ROOT, help="the source tree (default: the one with this script)")
    parser.add_argument("program", metavar="PROGRAM", help="the built repool")
    arguments = parser.parse_args()
    try:
        man_page = subprocess.check_output([arguments.program, "manual"], encoding="utf-8")
        pages = generate(arguments.root, man_page)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"cannot generate the reference: {error}")
    if not arguments.check:
        for path, text in pages.items():
            (arguments.root / path).write_text(text, encoding="utf-8")
    elif diff := differences(arguments.root, pages):
        print(f"{diff}\nThe generated pages are stale. Run `make docs`, and commit the result.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
