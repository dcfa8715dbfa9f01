"""`ovdiag compare`."""

import argparse
import threading

from ovdiag.cli.arguments import add_goal, add_model, add_settings, checked, settings_from
from ovdiag.cli.outputs import Outputs, add_outputs
from ovdiag.features.compare.job import DEFAULT_SECONDS, CompareJob
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.settings.options import apply_options
from ovdiag.settings.parsing import parse_seconds

HELP = "set two sets of settings against each other"


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    for side in "ab":
        parser.add_argument(
            f"--{side}",
            nargs="+",
            action="extend",
            default=[],
            metavar="KEY=VALUE",
            help=f"settings of side {side.upper()} alone, such as feed=shared",
        )
    parser.add_argument(
        "--seconds",
        type=checked(parse_seconds),
        default=DEFAULT_SECONDS,
        metavar="S",
        help=f"time to alternate (default {DEFAULT_SECONDS:g}; at least six runs of each)",
    )
    add_goal(parser)
    add_settings(parser)
    add_outputs(parser)


def execute(arguments: argparse.Namespace, cancel: threading.Event) -> Report:
    shared = settings_from(arguments)
    a, b = _side(shared, arguments.a), _side(shared, arguments.b)
    return Outputs(arguments, [a, b]).record(
        CompareJob(a, b, arguments.seconds, arguments.goal), cancel
    )


def _side(shared: Settings, words: list[str]) -> Settings:
    return apply_options(shared, [word.partition("=")[::2] for word in words])
