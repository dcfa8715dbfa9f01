"""One folder for each thing that a user can ask for. A new one needs a line in the list below."""

from dataclasses import replace

from ovdiag.features import capacity, compare, diagnose, doctor, matrix, optimize, program, run
from ovdiag.records.report import Report
from ovdiag.views.figures import printable
from ovdiag.views.view import ALONE, View

FEATURES = [
    run.FEATURE,
    compare.FEATURE,
    diagnose.FEATURE,
    optimize.FEATURE,
    capacity.FEATURE,
    matrix.FEATURE,
    doctor.FEATURE,
    program.TRACE,
    program.WATCH,
]


def views_of(report: Report) -> list[View]:
    """Returns all that is said of a report. The first view leads, and tells of a failure."""
    found = (feature.view(report) for feature in FEATURES)
    lead, *rest = sorted(filter(None, found), key=lambda view: view.rank)
    lead = replace(lead, headline=printable(lead.headline))
    if report.failure and report.failure.lower() not in lead.headline.lower():
        lead = replace(lead, alerts=[printable(report.failure), *lead.alerts])
    return [lead] if lead.rank == ALONE else [lead, *rest]
