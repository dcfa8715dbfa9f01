"""`ovdiag diagnose`."""

import argparse
import math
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
from ovdiag.experiments.checks import CHECKS, choose
from ovdiag.experiments.diagnose import (
    DEFAULT_BUDGET_S,
    Investigation,
    budget_for_rest,
    new_diagnosis,
)
from ovdiag.records.report import Report
from ovdiag.runner.catalog import describe_machine, model_path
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
    outputs = Outputs(arguments, [settings.model])
    model_path(settings, cancel)
    machine = describe_machine(settings, cancel)
    report = new_diagnosis(settings, machine, arguments.goal, complete=not arguments.only)
    investigation = Investigation(report, choose(arguments.only or CHECKS), cancel)
    show_new_findings = terminal.findings_as_they_arrive()
    with outputs.recording(lambda: investigation.report) as autosave, terminal.progress() as show:

        def on_report(report: Report) -> None:
            show_new_findings(report)
            autosave.save(report)

        investigation.on_progress = lambda stage, done: show(stage, f"({done:.0%} of the budget)")
        investigation.on_report = on_report
        investigation.run(arguments.budget)
    _offer_to_go_on(investigation.report)
    return investigation.report


def _offer_to_go_on(report: Report) -> None:
    if report.diagnosis and report.diagnosis.pending:
        rest_s = budget_for_rest(report.diagnosis)
        everything = f"--budget {rest_s + math.ceil(report.diagnosis.seconds)}"
        rest = ",".join(each.check for each in report.diagnosis.pending if each.check in CHECKS)
        only = f"--only {rest} --budget {rest_s} for the rest, or " if rest else ""
        terminal.show_remark(f"To go on, run it again with {only}{everything} for everything.")
