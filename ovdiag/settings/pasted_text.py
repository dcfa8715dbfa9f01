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
_NAME = r"(?i:benchmark(?:_app|\.main)(?:\.exe|\.py)?)"
_PROGRAM = re.compile(rf"""{_NAME}["']?(?=\s+(?:{_FLAG}|"?[$%]\S))""")
_QUOTED = r""""[^"\n]*"|'[^'\n]*'"""
# A command as a list, in Python, JSON or a Dockerfile.
_ITEM = rf"\s*,\s*(?:f?({_QUOTED})|(?:str\()?([\w.]+)\)?)"
_LIST = re.compile(rf"""({_NAME}["'])((?:{_ITEM})+)""")
_VARIABLE = re.compile(r"\$?\{(\w+)\}|\$(?:env:)?(\w+)|%(\w+)%")
_SKIPPED = rf"(?:(?<!\S)[12*&])?[<>]+&?\s*(?:{_QUOTED}|[^-\s;&|][^\s;&|]*)?|`#[^`]*`"
_PIECE = re.compile(
    rf"(?P<skipped>{_SKIPPED})|{_QUOTED}|\$\([^)]*\)|\\[ \[\]()]|{_VARIABLE.pattern}|\S"
)
_VALUE = rf"((?:\\ |{_QUOTED}|[^\s;&|])+)"
_ASSIGNMENT = re.compile(rf"(?:^|[\s;&]|\$(?:env:)?)(\w+) ?= ?{_VALUE}")
_BRANCH = re.compile(r"(?im)(?:^|;)\s*(?:if|case|while)\b|\|\||\] *&&")
_LOOP = re.compile(r"(?i)\bfor(?:each)? ?[( ]*\$?(\w+) in\b")
_CHANGE_OF_FOLDER = re.compile(
    rf"(?:^|[\s;&>(`%\"'])(?i:cd|pushd|Set-Location|WORKDIR)\s+(?:/[dD]\s+|-Path\s+)?{_VALUE}"
)
_COMMENT = re.compile(r"(?im)(?:(?<!\S)#|^\s*(?:@?rem\b|::)).*")
# A change of folder that has ended before the command.
_EXCURSION = re.compile(r"\(\s*cd\b[^()]*\)|\bpushd\b(?:(?!pushd)[\s\S])*?\bpopd\b")
_WRAPPER = re.compile(r"\b(?:taskset|numactl|nice|docker|podman|ssh)\b|\b[A-Z]\w*=\S+(?=\s)")
_OWN_OUTPUT = re.compile(r"\s*(?:#|\[ ?[A-Z]+ ?\]|@?(?i:rem)\s|::)")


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
    text = _LIST.sub(_as_line, text)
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


def _as_line(listed: re.Match[str]) -> str:
    words = (
        quoted or (bare if bare[0].isdigit() else f'"${{{bare}}}"')
        for quoted, bare in re.findall(_ITEM, listed[2])
    )
    return f"{listed[1]} {' '.join(words)};"


def _commands(text: str) -> Iterator[tuple[Command, bool]]:
    is_windows = _is_windows(text)
    for program in _PROGRAM.finditer(text):
        before, rest = text[: program.start()], text[program.end() :].lstrip().partition("\n")[0]
        line = before.rpartition("\n")[2]
        is_aside = bool(_OWN_OUTPUT.match(line))
        # Before such a command, # may be root's prompt.
        before = before if is_aside else _COMMENT.sub("", before)
        variables = _variables(before, is_windows)
        places = (
            "".join(_words(found[1], variables, is_windows))
            for found in _CHANGE_OF_FOLDER.finditer(_EXCURSION.sub("", before))
        )
        folder = os.path.join("", *map(os.path.expanduser, places))  # noqa: PTH118  (it may be another system's)
        wrappers = _WRAPPER.findall(re.split(r"[;&|]", line)[-1])
        yield Command(_words(rest, variables, is_windows), folder, wrappers), is_aside


def _variables(script: str, is_windows: bool) -> dict[str, str]:
    """One that a branch, a loop or an array gives several values stands for itself."""
    variables: dict[str, str] = {}
    branch = _BRANCH.search(script)
    for found in _ASSIGNMENT.finditer(script):
        name, is_sure = found[1], not branch or found.start() < branch.start()
        value = " ".join(_words(found[2], variables, is_windows))
        is_single = is_sure and not found[2].startswith(("(", "@(", "[", "`"))
        variables[name] = value if is_single else f"${name}"
    return variables | {name: f"${name}" for name in _LOOP.findall(script)}


def _words(text: str, variables: dict[str, str], is_windows: bool) -> list[str]:
    """Up to the end of the command. A backslash in a Windows path is kept."""

    def value_of(variable: re.Match[str]) -> str:
        name = variable[1] or variable[2] or variable[3]
        return variables.get(name, os.environ.get(name, variable[0]))

    words: list[str] = []
    end = -1
    for piece in _PIECE.finditer(text):
        part, is_new = piece[0], piece.start() != end
        if piece["skipped"]:
            continue
        if part in ";&|`" or (part == "#" and is_new):
            break
        if is_new:
            words.append("")
        end, further = piece.end(), []
        if part[0] == "\\" and len(part) > 1:
            end = -1 if is_windows and part[1] == " " else end
            part = part.rstrip() if is_windows else part[1:]
        elif part[0] == "'" and len(part) > 1:
            part = part[1:-1]
        elif part[0] == '"' and len(part) > 1:
            part = _VARIABLE.sub(value_of, part[1:-1])
        else:
            part = _VARIABLE.sub(value_of, part)
            if re.search(rf"(?<!\S){_FLAG}", part) and not part.startswith("$("):
                part, *further = part.split()
        words[-1] += part
        words += further
    return words
