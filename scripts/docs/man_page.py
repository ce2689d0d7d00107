"""Reads the commands out of the man page that `repool manual` prints.

The man page has the same texts as `--help`, but does not wrap them, and marks where each one begins.
"""

import re
from dataclasses import dataclass, field

ESCAPES = {"e": "\\", "-": "-", "&": "", "(aq": "'", "(dq": '"', "(ga": "`", "(ti": "~", "fB": "", "fI": "", "fR": ""}

BLOCK = re.compile(r"""
    \.PP\n(?P<purpose>.*):\n\.RS\ 4\n\.nf\n(?P<example>.*)\n\.fi\n\.RE\n
  | \.PP\n(?P<group>.*):\n
  | \.TP\n(?P<usage>.*)\n(?P<help>.*)\n
  | (?P<text>[^.].*)\n
""", re.VERBOSE)


@dataclass(frozen=True)
class Option:
    """A flag, or a positional argument."""
    usage: str  # Such as "-n, --limit NUMBER".
    help: str
    group: str  # The heading in `--help`. Empty for an argument.

    @property
    def flag(self) -> str | None:
        return next((word for word in self.usage.split() if word.startswith("--")), None)


@dataclass
class Command:
    name: str
    synopsis: str  # Empty for a command that only has subcommands.
    description: list[str] = field(default_factory=list)
    examples: list[tuple[str, str]] = field(default_factory=list)
    options: list[Option] = field(default_factory=list)


def plain(roff: str) -> str:
    return re.sub(r"\\(\(..|f.|.)", lambda escape: ESCAPES[escape[1]], roff)


def read_command(name: str, synopsis: str, roff: str) -> Command:
    command = Command(name, synopsis)
    group = ""
    while roff:
        block = BLOCK.match(roff)
        if not block:
            raise ValueError(f"the man page of '{name}' has roff that this script does not know: {roff[:60]!r}")
        if block["example"]:
            command.examples.append((plain(block["purpose"]), plain(block["example"])))
        elif block["group"]:
            group = plain(block["group"])
        elif block["usage"]:
            command.options.append(Option(plain(block["usage"]), plain(block["help"]), group))
        else:
            command.description.append(plain(block["text"]))
        roff = roff[block.end():]
    return command


def split_at(macro: str, roff: str) -> dict[str, str]:
    """The text below each heading, by heading."""
    parts = re.split(rf"^\.{macro} (.*)\n", roff, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2]))


def read_commands(roff: str) -> list[Command]:
    """The program itself, and then each command."""
    sections = split_at("SH", roff)
    synopses = {plain(line[1]): plain(line[0])
                for line in re.finditer(r"^\\fB(.*?)\\fR .*", sections["SYNOPSIS"], re.MULTILINE)}
    bodies = {"repool": sections["DESCRIPTION"], **split_at("SS", sections["COMMANDS"])}
    return [read_command(name, synopses.get(name, ""), body) for name, body in bodies.items()]
