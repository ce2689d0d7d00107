"""Presses Tab in a real, interactive shell."""
import os
import pty
import re
import select
import subprocess

# Ctrl-T prints the line as it stands, and empties it.
SETTINGS = {
    "bash": r"""source /usr/share/bash-completion/bash_completion
        bind -x '"\C-t": printf "<%s>%s\n" "$READLINE_LINE" DONE; READLINE_LINE='""",
    "zsh": r"""fpath=($SHARE/zsh/vendor-completions $fpath); autoload -U compinit; compinit -u -D; bindkey -e
        show() { printf '<%s>%s\n' "$BUFFER" DONE; BUFFER= }; zle -N show; bindkey '^T' show""",
    "fish": r"""function show; printf '<%s>%s\n' (commandline) DONE; commandline ''; end; bind \ct show""",
}
STARTS = {"bash": ["bash", "--norc"], "zsh": ["zsh", "--no-rcs"], "fish": ["fish"]}


class Terminal:
    def __init__(self, shell, folder, variables, more_settings=""):
        self.keys, screen = pty.openpty()
        self.process = subprocess.Popen(["setsid", "--ctty", *STARTS[shell]], stdin=screen, stdout=screen,
                                        stderr=screen, cwd=folder, env={**variables, "TERM": "xterm"})
        os.close(screen)
        settings = "; ".join(f"{SETTINGS[shell]}\n{more_settings}".strip().splitlines())
        self.type(f"{settings}; printf '<%s>%s\\n' ready DONE\n")
        # The line editor has the terminal again once it has shown a key.
        self.type("X", until=rb"(X)")
        self.type("\x14")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.keys)

    def type(self, keys, until=rb"<([^<]*)>DONE"):
        os.write(self.keys, keys.encode())
        shown = b""
        while not (found := re.search(until, shown)):
            if not select.select([self.keys], [], [], 120)[0]:
                raise AssertionError(f"after {keys!r} the shell stopped at {shown!r}")
            shown += os.read(self.keys, 4096)
        return found[1].decode()

    def complete(self, line):
        return self.type(line + "\t\x14")
