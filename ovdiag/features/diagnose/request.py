"""What `ovdiag diagnose` is asked."""

from collections.abc import Sequence
from dataclasses import dataclass

from ovdiag.features.diagnose.checks import CHECK_IDS, choose
from ovdiag.features.diagnose.job import DiagnoseJob, can_go_on, open_checks
from ovdiag.features.diagnose.rules.summary import stopped_by
from ovdiag.features.request import Request, flag, goal_flag
from ovdiag.records.finding import CONFIRMATION
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report
from ovdiag.settings.parsing import parse_seconds


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The checks of a diagnosis, where None is all of them, and its time limit."""

    only: Sequence[str] | None = flag(
        str, "ID,ID", f"run only these checks, and for longer: {', '.join(CHECK_IDS)}", is_list=True
    )
    budget: float | None = flag(
        parse_seconds, "S", "stop after this time (default: when every check is answered)"
    )


@dataclass(frozen=True, kw_only=True)
class DiagnoseRequest(Scope, Request):
    goal: str | None = goal_flag()

    def job(self, machine: Machine | None = None) -> DiagnoseJob:
        return DiagnoseJob(self.settings, self.only, self.budget, self.goal, machine)

    def remark(self, report: Report) -> str:
        if stopped_by(report) or not can_go_on(report):
            return ""
        checks = open_checks(report)
        if any(finding.id == CONFIRMATION for finding in report.open_findings):
            # A new process must find the fix again before it can confirm it.
            found = (f.id for f in report.findings if f.comparison is not None and f.cost)
            checks = choose([*checks, *found])
        return f"To go on, run it again with --only {','.join(checks)}"
