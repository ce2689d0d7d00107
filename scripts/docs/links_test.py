"""Runs links.py on small source trees."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

# In two parts, so that the real check does not take these made-up pages for mentions.
GUIDE = "docs/" + "how-to/guide.md"
GONE = "docs/" + "gone.md"


class LinksTest(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.write(GUIDE, "# Guide\n\n## A node's `lock`\n\n## Limits\n\n## Limits\n\n```sh\n# Comment\n```\n")

    def write(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def problems(self) -> list[str]:
        script = Path(__file__).with_name("links.py")
        result = subprocess.run([sys.executable, "-B", script, "--root", self.root], capture_output=True, text=True)
        self.assertEqual(result.returncode, 1 if result.stderr else 0)
        return result.stderr.splitlines()

    def test_links_to_files_folders_headings_and_other_sites_pass(self) -> None:
        self.write("examples/my file.yaml", "")
        self.write("examples/README.md", f"# Top\n[a](../{GUIDE}#a-nodes-lock) [b](../{GUIDE}#limits-1) [c](#top)\n"
                                         f"[d](../docs/) [e](my%20file.yaml) [f](https://example.com/{GONE})\n")
        self.assertEqual(self.problems(), [])

    def test_a_missing_file_is_reported_with_its_line(self) -> None:
        self.write("README.md", "One\n![two](a.svg)\n\n| A |\n|---|\n| [b](b.md) |\n\n[c][d]\n\n[d]: ../c.md\n")
        self.assertEqual(self.problems(), ["README.md:2: there is no file a.svg", "README.md:6: there is no file b.md",
                                           "README.md:8: there is no file ../c.md"])

    def test_a_comment_in_a_code_block_is_no_heading(self) -> None:
        self.write("README.md", f"[a]({GUIDE}#comment)\n")
        self.assertEqual(self.problems(), [f"README.md:1: {GUIDE} has no heading #comment"])

    def test_a_link_in_code_is_no_link(self) -> None:
        self.write("README.md", "`[a](a.md)`\n\n    [b](b.md)\n")
        self.assertEqual(self.problems(), [])

    def test_pages_and_anchors_that_source_files_mention_are_checked(self) -> None:
        self.write("a.cpp", f'// See {GUIDE}#limits.\n// See {GUIDE}#rights.\nread(SOURCE "/{GONE}");\n')
        self.assertEqual(self.problems(), [f"a.cpp:2: {GUIDE} has no heading #rights",
                                           f"a.cpp:3: there is no file {GONE}"])

    def test_without_git_the_build_folder_is_not_read(self) -> None:
        self.write("build/notes.md", "[a](a.md)\n")
        self.assertEqual(self.problems(), [])

    def test_a_file_that_git_ignores_is_neither_read_nor_a_target(self) -> None:
        subprocess.run(["git", "init", "--quiet", self.root], check=True)
        self.write(".gitignore", "notes.md\n")
        self.write("notes.md", "[a](a.md)\n")
        self.write("README.md", "[notes](notes.md)\n")
        self.assertEqual(self.problems(), ["README.md:1: there is no file notes.md"])


if __name__ == "__main__":
    unittest.main()
