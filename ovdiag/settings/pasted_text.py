"""Finds the benchmark_app command in copied text, and splits it as a shell would.

Nothing is ever executed. Variables are looked up, and all else stays text.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ovdiag.errors import BadInputError

_MOST_CHARS = 1_000_000
# Word processors and chats swap quotes and spaces for prettier ones, and add invisible marks.
_PLAIN = str.maketrans("\u201c\u201d\u2018\u2019\u00a0", "\"\"'' ", "\ufeff\u200b")
_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_FLAG = r"""["']?[-\u2013\u2014]{1,2}[A-Za-z]"""
# What sh, PowerShell, cmd and a quoted mail put before a line that goes on.
_NEXT_PROMPT = r"[ \t]*(?:(?:>+|More\?)[ \t]*)*"
_CONTINUED = re.compile(
    rf"(?:(?<=\s)[\\^`]|[\\^`](?=[ \t]*\n{_NEXT_PROMPT}{_FLAG}))[ \t]*\n+{_NEXT_PROMPT}"
)
_WRAPPED = re.compile(rf"\n{_NEXT_PROMPT}(?={_FLAG})")
_PROGRAM = re.compile(rf"""(?i)benchmark(?:_app|\.main)(?:\.exe|\.py)?["']?(?=\s+{_FLAG})""")
_PIECE = re.compile(
    r""""[^"]*"|'[^']*'|\$\([^)]*\)|\\[ \[\]()]|\$\{\w+\}|\$(?:env:)?\w+|%\w+%|\S"""
)
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(?:env:)?(\w+)|%(\w+)%")
_VALUE = r"""((?:\\ |"[^"\n]*"|'[^'\n]*'|[^\s;&|])+)"""
_ASSIGNMENT = re.compile(rf"(?:^|[\s;&]|\$(?:env:)?)(\w+) ?= ?{_VALUE}")
_CHANGE_OF_FOLDER = re.compile(rf"(?:^|[\s;&>(`])(?:cd|pushd)\s+(?:/[dD]\s+)?{_VALUE}")
_WRAPPER = re.compile(r"\b(?:taskset|numactl|nice|docker|podman|ssh)\b|\b[A-Z]\w*=\S+(?=\s)")
_OWN_OUTPUT = re.compile(r"\s*(?:#|\[ ?[A-Z]+ ?\])")


@dataclass(frozen=True)
class Command:
    # Those after the program's name.
    words: list[str]
    # Where a `cd` before it leads.
    folder: str = field(default="", compare=False)
    # What it is started under, such as taskset or a variable.
    wrappers: list[str] = field(default_factory=list, compare=False)


def find_command(pasted: str) -> Command:
    if len(pasted) > _MOST_CHARS:
        raise BadInputError("it is far too long for a command.")
    text = "\n".join(_COLOUR.sub("", pasted.translate(_PLAIN)).splitlines())
    text = re.sub(r"(?m)^\s*(```|~~~)\w*\s*$", ";", text)
    text = _WRAPPED.sub(" ", _CONTINUED.sub(" ", text))
    found = list(_commands(text))
    # A comment, or its echo in the program's output, counts only where there is nothing else.
    commands = [c for c, is_aside in found if not is_aside] or [c for c, _ in found]
    if any(each != commands[0] for each in commands):
        raise BadInputError(f"it holds {len(commands)} benchmark_app commands. Paste one.")
    if commands:
        return commands[0]
    flags = re.search(rf"(?<![^\s`]){_FLAG}.*", text)
    return Command(_words(flags[0], {}, _is_windows(text)) if flags else [])


def _is_windows(text: str) -> bool:
    return bool(re.search(r"(?i)\.exe\b|\b[a-z]:\\|\.\\", text))


def _commands(text: str) -> Iterator[tuple[Command, bool]]:
    is_windows = _is_windows(text)
    for program in _PROGRAM.finditer(text):
        before, rest = text[: program.start()], text[program.end() :].lstrip().partition("\n")[0]
        line = before.rpartition("\n")[2]
        variables: dict[str, str] = {}
        for name, value in _ASSIGNMENT.findall(before):
            variables[name] = "".join(_words(value, variables, is_windows))
        places = (
            "".join(_words(found[1], variables, is_windows))
            for found in _CHANGE_OF_FOLDER.finditer(before)
        )
        folder = os.path.join("", *map(os.path.expanduser, places))  # noqa: PTH118  (it may be another system's)
        wrappers = _WRAPPER.findall(re.split(r"[;&|]", line)[-1])
        yield (
            Command(_words(rest, variables, is_windows), folder, wrappers),
            bool(_OWN_OUTPUT.match(line)),
        )


def _words(text: str, variables: dict[str, str], is_windows: bool) -> list[str]:
    """Up to the end of the command. A backslash in a Windows path is kept."""

    def value_of(variable: re.Match[str]) -> str:
        name = variable[1] or variable[2] or variable[3]
        return variables.get(name, os.environ.get(name, variable[0]))

    words: list[str] = []
    end = -1
    for piece in _PIECE.finditer(text):
        part, is_new = piece[0], piece.start() != end
        if part in ";&|<>`" or (part == "#" and is_new):
            # The 2 of 2>&1.
            is_stream = part == ">" and not is_new and words[-1] in ("1", "2", "*")
            return words[:-1] if is_stream else words
        words += [""] * is_new
        end = piece.end()
        if part[0] == "\\" and len(part) > 1:
            end = -1 if is_windows and part[1] == " " else end
            part = part.rstrip() if is_windows else part[1:]
        elif part[0] == "'" and len(part) > 1:
            part = part[1:-1]
        else:
            part = _VARIABLE.sub(value_of, part[1:-1] if part[0] == '"' and len(part) > 1 else part)
        words[-1] += part
    return words
