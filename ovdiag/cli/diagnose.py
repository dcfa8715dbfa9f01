"""`ovdiag diagnose`."""

import argparse
import math
import threading

from ovdiag.checks import CHECKS, choose
from ovdiag.cli import terminal
from ovdiag.cli.arguments import (
    add_fail_on,
    add_goal,
    add_model,
    add_settings,
    checked,
    settings_from,
)
from ovdiag.cli.outputs import Outputs, add_outputs
from ovdiag.jobs.diagnose import DEFAULT_BUDGET_S, DiagnoseJob, budget_for_rest, open_checks
from ovdiag.records.report import Report
from ovdiag.settings.parsing import parse_positive

HELP = "name the cause of slowness or memory use, prove it, and give the fix"


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--only",
        type=checked(lambda text: choose(text.replace(",", " ").split())),
        action="extend",
        metavar="ID,ID",
        help=f"give these checks the whole budget: {', '.join(CHECKS)}",
    )
    parser.add_argument(
        "--budget",
        type=checked(parse_positive),
        default=DEFAULT_BUDGET_S,
        metavar="S",
        help=f"time to plan within (default {DEFAULT_BUDGET_S:g})",
    )
    add_goal(parser)
    add_fail_on(parser)
    add_settings(parser)
    add_outputs(parser)


def execute(arguments: argparse.Namespace, cancel: threading.Event) -> Report:
    settings = settings_from(arguments)
    job = DiagnoseJob(settings, arguments.only, arguments.budget, arguments.goal)
    report = Outputs(arguments, [settings]).record(job, cancel)
    if report.open_findings:
        _offer_to_go_on(report)
    return report


def _offer_to_go_on(report: Report) -> None:
    assert report.diagnosis
    rest_s, rest = budget_for_rest(report), ",".join(open_checks(report))
    only = f"--only {rest} --budget {rest_s} for the rest, or " if rest else ""
    everything = f"--budget {rest_s + math.ceil(report.diagnosis.seconds)}"
    terminal.show_remark(f"To go on, run it again with {only}{everything} for everything.")
