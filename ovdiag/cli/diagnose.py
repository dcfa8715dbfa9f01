"""`ovdiag diagnose`."""

import argparse
import threading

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
from ovdiag.features.diagnose.checks import CHECKS, choose
from ovdiag.features.diagnose.job import DiagnoseJob, can_go_on, open_checks
from ovdiag.features.diagnose.rules.summary import stopped_by
from ovdiag.records.finding import CONFIRMATION
from ovdiag.records.report import Report
from ovdiag.settings.parsing import parse_seconds

HELP = "name the cause of slowness or memory use, prove it, and give the fix"


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_scope(parser)
    add_goal(parser)
    add_fail_on(parser)
    add_settings(parser)
    add_outputs(parser)


def add_scope(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--only",
        type=checked(lambda text: choose(text.replace(",", " ").split())),
        action="extend",
        metavar="ID,ID",
        help=f"run only these checks, and for longer: {', '.join(CHECKS)}",
    )
    parser.add_argument(
        "--budget",
        type=checked(parse_seconds),
        metavar="S",
        help="stop after this time (default: when every check is answered)",
    )


def execute(arguments: argparse.Namespace, cancel: threading.Event) -> Report:
    settings = settings_from(arguments)
    job = DiagnoseJob(settings, arguments.only, arguments.budget, arguments.goal)
    report = Outputs(arguments, [settings]).record(job, cancel)
    if can_go_on(report) and not stopped_by(report):
        _offer_to_go_on(report)
    return report


def _offer_to_go_on(report: Report) -> None:
    checks = open_checks(report)
    if any(finding.id == CONFIRMATION for finding in report.open_findings):
        # A new process must find the fix again before it can confirm it.
        found = (f.id for f in report.findings if f.comparison is not None and f.cost)
        checks = choose([*checks, *found])
    terminal.show_remark(f"To go on, run it again with --only {','.join(checks)}")
