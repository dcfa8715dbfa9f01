"""What the command line, the Python interface and the window need to know of a feature."""

from collections.abc import Callable
from dataclasses import dataclass

from ovdiag.features.request import Request
from ovdiag.records.report import Report
from ovdiag.views.view import View


@dataclass(frozen=True)
class Feature:
    # The name of its command.
    name: str
    help: str
    request: type[Request]
    # It returns None for a report that holds nothing of this feature.
    view: Callable[[Report], View | None] = lambda report: None
    # Its report has findings, so it takes --fail-on.
    has_findings: bool = False
    # Its CSV has a row for each call, which is written as the job runs.
    streams_calls: bool = False
    # It runs beside someone's program, whose files are not all known.
    is_beside_program: bool = False
