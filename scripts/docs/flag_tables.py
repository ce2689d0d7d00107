"""Writes a section for each command, with its examples and a table of its flags."""

from collections import Counter
from collections.abc import Iterable, Iterator

from man_page import Command, Option
from tables import anchor, escape, table


def variable(option: Option) -> str:
    if option.flag in (None, "--help", "--version"):
        return ""
    return "`REPOOL_" + str(option.flag).removeprefix("--").upper().replace("-", "_") + "`"


def option_table(options: Iterable[Option]) -> str:
    return table(["Flag or argument", "Variable", "Meaning"],
                 ([f"`{option.usage}`", variable(option), escape(option.help)] for option in options))


def by_group(options: Iterable[Option]) -> dict[str, list[Option]]:
    groups: dict[str, list[Option]] = {}
    for option in options:
        groups.setdefault(option.group, []).append(option)
    return groups


def shared_heading(group: str) -> str:
    """Leaves out a remark in brackets, so that rewording the remark breaks no link."""
    return "Shared flags: " + group.partition(" (")[0]


def command_section(command: Command, shared: list[Option], main_group: str) -> Iterator[str]:
    yield f"## {command.name}"
    if command.synopsis:
        yield f"    {command.synopsis}"
    yield escape(" ".join(command.description))
    if command.examples:
        yield "```sh\n" + "".join(f"# {purpose}\n{line}\n" for purpose, line in command.examples) + "```"
    own = [option for option in command.options if option not in shared]
    if main := [option for option in own if option.group in ("", main_group)]:
        yield option_table(main)
    for group, options in by_group(option for option in own if option not in main).items():
        yield f"{escape(group)}:"
        yield option_table(options)
    if groups := by_group(option for option in command.options if option in shared):
        yield "The command also takes these shared flags:"
        yield "\n".join(f"- [{escape(group)}](#{anchor(shared_heading(group))}): "
                        + ", ".join(f"`{option.flag}`" for option in options) for group, options in groups.items())


def flag_sections(commands: list[Command]) -> Iterator[str]:
    """`commands` begins with the program. A flag that several commands have in a named group is described once."""
    main_group = commands[0].options[0].group
    uses = Counter(option for command in commands for option in command.options)
    shared = [option for option, count in uses.items() if count > 1 and option.group not in ("", main_group)]
    for command in commands:
        yield from command_section(command, shared, main_group)
    for group, options in by_group(shared).items():
        yield f"## {escape(shared_heading(group))}"
        yield option_table(options)
