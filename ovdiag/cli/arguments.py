"""Arguments that several commands share."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

from ovdiag.cli import terminal
from ovdiag.errors import BadInputError
from ovdiag.records.comparison import GOALS
from ovdiag.records.finding import PROBLEM, WARNING
from ovdiag.settings import BUILTIN_MODELS, Settings
from ovdiag.settings.like import parse_benchmark_app
from ovdiag.settings.options import OPTIONS, apply_options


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


class _AddPasted(argparse.Action):
    """Its settings go first, so that flags given beside it win wherever they stand."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: str | Sequence[Any] | None,
        option_string: str | None = None,
    ) -> None:
        try:
            namespace.pasted = parse_benchmark_app(str(values))
        except BadInputError as error:
            raise argparse.ArgumentError(self, str(error)) from None
        namespace.options = [*namespace.pasted.options, *namespace.options]
        if namespace.pasted.remark:
            terminal.show_remark(namespace.pasted.remark)


def add_model(parser: argparse.ArgumentParser) -> None:
    builtins = ", ".join(f"builtin:{name}" for name in BUILTIN_MODELS)
    parser.add_argument(
        "model", nargs="?", metavar="MODEL", help=f"a model's file, or one of {builtins}"
    )


def add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings")
    group.add_argument(
        "--like",
        dest="pasted",
        action=_AddPasted,
        metavar="COMMAND",
        help="set up as this benchmark_app command",
    )
    for option in OPTIONS:
        group.add_argument(
            f"--{option.key}",
            # As in benchmark_app.
            *(["-d"] if option.key == "device" else []),
            dest="options",
            default=[],
            action=_AddOption,
            nargs=None if option.metavar else 0,
            metavar=option.metavar,
            help=option.help,
        )


def settings_from(arguments: argparse.Namespace) -> Settings:
    options = [*arguments.options, *[("model", arguments.model)] * (arguments.model is not None)]
    if "model" not in dict(options):
        raise BadInputError("Name a model: a file, or builtin:squeezenet for instance.")
    return apply_options(Settings(), options)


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
        help="exit with status 3 on a finding this bad or worse, and 1 if a check fails",
    )
