"""What a user asks for. A request declares each flag once, for the command line, Python and Qt."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, Self

from ovdiag.errors import BadInputError
from ovdiag.measuring.job import Job
from ovdiag.records.comparison import GOALS
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report
from ovdiag.runner.input_files import input_files
from ovdiag.settings import Settings
from ovdiag.settings.like import Pasted
from ovdiag.settings.options import apply_options
from ovdiag.settings.parsing import one_of
from ovdiag.system.folders import why_unwritable


@dataclass(frozen=True)
class Flag:
    parse: Callable[[str], Any]
    # None marks a switch, which takes no value on the command line.
    metavar: str | None
    help: str
    # Its value is a tuple of all that was given. Otherwise the last one counts.
    is_list: bool = False
    is_required: bool = False
    is_positional: bool = False
    # The number of words that it takes, as argparse spells that.
    words: int | str = 1


def flag(
    parse: Callable[[str], Any], metavar: str | None, text: str, default: Any = None, **how: Any
) -> Any:
    """Declares a request's field, and with it a flag and a keyword of the same name."""
    return field(default=default, metadata={"flag": Flag(parse, metavar, text, **how)})


def goal_flag() -> Any:
    text = "throughput or latency (default: latency when sync and without a video, else throughput)"
    return flag(one_of(GOALS), "GOAL", text)


@dataclass(frozen=True, kw_only=True)
class Request(ABC):
    takes_model: ClassVar[bool] = True
    takes_settings: ClassVar[bool] = True

    settings: Settings = field(default_factory=Settings)
    # The settings as they were typed, in order.
    options: Sequence[tuple[str, str]] = ()
    pasted: Pasted | None = None

    @abstractmethod
    def job(self, machine: Machine | None = None) -> Job:
        """Returns the job that answers it. A caller that has listed the devices passes them on."""

    def files(self) -> list[Path]:
        """Returns the files that the job reads or writes, which no output may replace."""
        return input_files([self.settings]) if self.takes_model else []

    def remark(self, report: Report) -> str:
        """Returns what the terminal should add after the report."""
        return ""

    @classmethod
    def flags(cls) -> dict[str, Flag]:
        return {each.name: each.metadata["flag"] for each in fields(cls) if each.metadata}

    @classmethod
    def read(
        cls, texts: Mapping[str, Sequence[str]], spell: Callable[[str], str], **known: Any
    ) -> Self:
        """Parses the texts of the flags. `spell` gives a flag's name as the user knows it."""
        for name, each in cls.flags().items():
            try:
                if name in texts:
                    values = tuple(map(each.parse, texts[name]))
                    known[name] = values if each.is_list else values[-1]
                elif each.is_required and name not in known:
                    raise BadInputError(f"give {each.help}.")
            except BadInputError as error:
                raise BadInputError(f"{spell(name)}: {error}") from None
        if "settings" not in known:
            options = known.get("options", ())
            if cls.takes_model and "model" not in dict(options):
                raise BadInputError("Name a model: a file, or builtin:squeezenet for instance.")
            known["settings"] = apply_options(Settings(), options)
        return cls(**known)


def check_writable(name: str, path: Path) -> None:
    if path.is_dir():
        raise BadInputError(f"--{name}: {path} is a folder. Give a file's name.")
    if not path.parent.is_dir():
        raise BadInputError(f"--{name}: there is no folder {path.parent}.")
    is_pipe_or_device = path.exists() and not path.is_file()
    if not is_pipe_or_device and (reason := why_unwritable(path.parent)):
        raise BadInputError(f"--{name}: {path.parent} cannot be written: {reason}.")
