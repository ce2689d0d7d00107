"""Runs reference.py on a copy of the schemas, with a script in place of the program."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from field_tables import Node, field_sections
from reference import ROOT

SHARED = ".PP\nSource:\n.TP\n\\fB\\-\\-repo\\fR \\fIURL\\fR\nThe repository.\n"
MAN_PAGE = r""".SH SYNOPSIS
\fBrepool plan\fR [PATH] [FLAG...]
.SH DESCRIPTION
Reconcile.
.PP
Flags:
.TP
\fB\-\-version\fR
Print the version.
.SH COMMANDS
.SS repool plan
Show the plan.
.PP
Flags:
.TP
\fB\-o\fR, \fB\-\-out\-format\fR \fItext|json\fR
The result\(aqs format.
""" + SHARED + ".SS repool status\nShow the status.\n" + SHARED


class ReferenceTest(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(ROOT / "schema", self.root / "schema")
        self.pages = self.root / "docs/reference"
        self.pages.mkdir(parents=True)
        (self.root / "man").write_text(MAN_PAGE)
        (self.root / "repool").write_text('#!/bin/sh\ncat "${0%/*}/man"\n')
        (self.root / "repool").chmod(0o755)
        self.assertEqual(self.run_script().returncode, 0)

    def run_script(self, *flags: str) -> subprocess.CompletedProcess[str]:
        script = Path(__file__).with_name("reference.py")
        return subprocess.run([sys.executable, "-B", script, *flags, "--root", self.root, self.root / "repool"],
                              capture_output=True, text=True)

    def edit(self, name: str, old: str, new: str) -> None:
        (self.root / name).write_text((self.root / name).read_text().replace(old, new))

    def assert_check_fails_with(self, text: str) -> None:
        result = self.run_script("--check")
        self.assertEqual(result.returncode, 1)
        self.assertIn(text, result.stderr)

    def test_pages_that_were_just_written_pass_the_check(self) -> None:
        self.assertEqual(self.run_script("--check").returncode, 0)

    def test_a_flag_has_its_variable_and_a_shared_flag_is_described_once(self) -> None:
        page = (self.pages / "flags.md").read_text()
        self.assertIn("| `-o, --out-format text\\|json` | `REPOOL_OUT_FORMAT` | The result's format. |", page)
        self.assertEqual(page.count("The repository."), 1)
        self.assertEqual(page.count("- [Source](#shared-flags-source): `--repo`"), 2)

    def test_a_changed_help_text_fails_the_check_which_writes_nothing(self) -> None:
        self.edit("man", "Show the plan", "Print the plan")
        self.assert_check_fails_with("-Show the plan.\n+Print the plan.\n")
        self.assertIn("Show the plan.", (self.pages / "flags.md").read_text())

    def test_a_changed_default_fails_the_check(self) -> None:
        self.edit("schema/rollout-policy.schema.json", '"default": "30m"', '"default": "31m"')
        self.assert_check_fails_with("+| `drain.timeout` | duration | `31m` |")

    def test_a_missing_page_fails_the_check(self) -> None:
        (self.pages / "flags.md").unlink()
        self.assert_check_fails_with("+# Flags")

    def test_unknown_roff_is_an_error_and_is_not_dropped(self) -> None:
        self.edit("man", "Show the plan.", ".IP new")
        self.assert_check_fails_with("roff that this script does not know")


class FieldTablesTest(unittest.TestCase):
    def test_a_titled_object_gets_a_section_and_any_other_gets_dotted_names(self) -> None:
        port: Node = {"type": "integer", "minimum": 1, "maximum": 9, "default": 2, "description": "Not <b> or `<b>`."}
        root, gate = field_sections([{
            "title": "Policy", "required": ["gates"],
            "properties": {"gates": {"items": {"$ref": "#/definitions/gate"}, "maxItems": 1000}},
            "definitions": {"gate": {"title": "Gate", "properties": {"http": {"properties": {"port": port}}}}},
        }], output=False)
        self.assertIn("| `gates` | list (up to 1,000) of [Gate](#gate) | Required | |", root)
        self.assertIn("| `http.port` | integer, 1 to 9 | `2` | Not \\<b> or `<b>`. |", gate)

    def test_two_different_objects_may_not_share_a_title(self) -> None:
        with self.assertRaisesRegex(ValueError, "ambiguous"):
            field_sections([{"title": "A", "properties": {name: {}}} for name in "xy"], output=True)


if __name__ == "__main__":
    unittest.main()
