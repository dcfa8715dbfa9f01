"""Turns a request's flags into arguments, and reads them back."""

import argparse
from collections.abc import Sequence
from typing import Any

from ovdiag.cli import terminal
from ovdiag.errors import BadInputError
from ovdiag.features.request import Request
from ovdiag.records.finding import PROBLEM, WARNING
from ovdiag.settings import BUILTIN_MODELS
from ovdiag.settings.like import parse_benchmark_app
from ovdiag.settings.options import OPTIONS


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
        namespace.options = [*namespace.options, (self.option_strings[0].lstrip("-"), text)]


class _AddPasted(argparse.Action):
    """Puts a pasted command's settings first, so that flags beside it always win."""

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


def add_request(parser: argparse.ArgumentParser, kind: type[Request]) -> None:
    if kind.takes_model:
        builtins = ", ".join(f"builtin:{name}" for name in BUILTIN_MODELS)
        text = f"a model's file, or one of {builtins}"
        parser.add_argument("model", nargs="?", metavar="MODEL", help=text)
    for name, flag in kind.flags().items():
        how: dict[str, Any] = {"nargs": flag.words, "metavar": flag.metavar}
        if flag.metavar is None:
            how = {"action": "store_const", "const": "on"}
        elif not flag.is_positional:
            how |= {"action": "extend", "required": flag.is_required, "dest": name}
        parser.add_argument(name if flag.is_positional else _spelled(name), help=flag.help, **how)
    if kind.takes_settings:
        add_settings(parser)


def request_from(arguments: argparse.Namespace, kind: type[Request]) -> Request:
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    texts = {name: [value] if isinstance(value, str) else value for name, value in given.items()}
    options = [
        *given.get("options", ()),
        *(("model", text) for text in texts.get("model", ()) if kind.takes_model),
    ]

    def spell(name: str) -> str:
        flag = kind.flags()[name]
        return str(flag.metavar) if flag.is_positional else _spelled(name)

    return kind.read(texts, spell, options=options, pasted=given.get("pasted"))


def _spelled(name: str) -> str:
    return f"--{name.rstrip('_').replace('_', '-')}"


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


def add_fail_on(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fail-on",
        type=str.lower,
        choices=(PROBLEM, WARNING),
        help="exit with status 3 on a finding this bad or worse, and 1 if a check fails",
    )
