"""`ovdiag optimize`."""

import argparse
import threading
from contextlib import closing

from ovdiag.cli.arguments import add_model, add_settings, checked, settings_from
from ovdiag.cli.outputs import Outputs, add_outputs
from ovdiag.features.optimize.candidates import choose_options
from ovdiag.features.optimize.job import DEFAULT_BUDGET_S, OptimizeJob
from ovdiag.features.optimize.saving import checked_target, files_of_saved
from ovdiag.records.optimization import OPTION_IDS, Optimization
from ovdiag.records.report import Report
from ovdiag.settings.parsing import parse_rate, parse_seconds

HELP = "measure what would make a model faster: INT8, a smaller input, other settings"


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--target-fps",
        type=checked(parse_rate),
        metavar="F",
        help="find the least harmful plan that reaches this",
    )
    parser.add_argument(
        "--only",
        type=checked(lambda text: choose_options(text.replace(",", " ").split())),
        action="extend",
        metavar="ID,ID",
        help="try only these, and use those that are faster even if they change the answers: "
        + ", ".join(OPTION_IDS),
    )
    parser.add_argument(
        "--budget",
        type=checked(parse_seconds),
        default=DEFAULT_BUDGET_S,
        metavar="S",
        help=f"time to plan within (default {DEFAULT_BUDGET_S:g})",
    )
    parser.add_argument(
        "--save-model", metavar="FILE", help="write the plan's model as IR, with code to use it"
    )
    parser.add_argument(
        "--accuracy-control",
        action="store_true",
        help="also try INT8 with some layers left in floating point, which takes minutes",
    )
    add_settings(parser)
    add_outputs(parser)


def execute(arguments: argparse.Namespace, cancel: threading.Event) -> Report:
    settings, save_as = settings_from(arguments), arguments.save_model
    only = choose_options(arguments.only) if arguments.only else ()
    asked = Optimization(
        settings, arguments.target_fps, only, controls_accuracy=arguments.accuracy_control
    )
    saved = () if save_as is None else files_of_saved(checked_target(save_as, settings))
    with closing(OptimizeJob(asked, arguments.budget, save_as)) as job:
        return Outputs(arguments, [settings], saved).record(job, cancel)
