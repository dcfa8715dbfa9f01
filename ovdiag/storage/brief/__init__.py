"""What the one-screen picture says of a report."""

from dataclasses import replace

from ovdiag.records.finding import NOTE
from ovdiag.records.report import Report
from ovdiag.storage.brief import cameras, diagnosis, faster, others, runs
from ovdiag.storage.brief.parts import Brief, Line
from ovdiag.views.figures import printable
from ovdiag.views.quoting import shell_line
from ovdiag.views.sections import (
    BOX,
    CAMERAS,
    DIAGNOSIS,
    FASTER,
    MATRIX,
    PROGRAM,
    RUNS,
    SIDE_BY_SIDE,
    sections,
    untold_failure,
)

_MAKERS = {
    DIAGNOSIS: diagnosis.of_diagnosis,
    FASTER: faster.of_optimization,
    CAMERAS: cameras.of_capacity,
    RUNS: runs.of_runs,
    SIDE_BY_SIDE: runs.of_side_by_side,
    PROGRAM: others.of_program,
    MATRIX: others.of_matrix,
    BOX: others.of_box,
}


def brief(report: Report) -> Brief:
    """The first section leads. Another subject gets a line, under its own name."""
    lead, *rest = sections(report)
    made = _MAKERS[lead.title](report)
    names = {PROGRAM: "Program", MATRIX: "Matrix"}
    added = [Line(NOTE, f"{names[s.title]}: {s.headline}") for s in rest if s.title in names]
    return replace(
        made,
        headline=printable(made.headline or lead.headline),
        alerts=[*filter(None, [untold_failure(report)]), *made.alerts],
        lines=[*added, *made.lines],
        command=shell_line(["ovdiag", *lead.command]) if lead.command else "",
    )
