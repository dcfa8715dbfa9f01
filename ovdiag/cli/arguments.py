"""Arguments that several commands share."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

from ovdiag.records.comparison import GOALS
from ovdiag.records.errors import BadInputError
from ovdiag.records.finding import PROBLEM, WARNING
from ovdiag.records.options import OPTIONS, apply_options
from ovdiag.records.settings import BUILTIN_MODELS, Settings


class _AddOption(argparse.Action):
    """Keeps settings as text and in order, for `apply_options`."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: str | Sequence[Any] | None,
        option_string: str | None = None,
    ) -> None:
        text = values if isinstance(values, str) else ""
        namespace.options = [*namespace.options, (self.option_strings[0], text)]


def add_model(parser: argparse.ArgumentParser) -> None:
    builtins = ", ".join(f"builtin:{name}" for name in BUILTIN_MODELS)
    parser.add_argument("model", metavar="MODEL", help=f"a model's file, or one of {builtins}")


def add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings")
    for option in OPTIONS:
        group.add_argument(
            f"--{option.key}",
            dest="options",
            default=[],
            action=_AddOption,
            nargs=None if option.metavar else 0,
            metavar=option.metavar,
            help=option.help,
        )


def settings_from(arguments: argparse.Namespace) -> Settings:
    return apply_options(Settings(), [("model", arguments.model), *arguments.options])


def checked(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return parse(text)
        except BadInputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def add_goal(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--goal",
        type=str.lower,
        choices=GOALS,
        help="what to judge by (default: latency when sync, else throughput)",
    )


def add_fail_on(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fail-on",
        type=str.lower,
        choices=(PROBLEM, WARNING),
        help="exit with status 3 on a finding this bad or worse",
    )
