"""Every text format, by name."""

from collections.abc import Callable

from ovdiag.features import views_of
from ovdiag.records.report import Report
from ovdiag.storage.csv_format import to_csv
from ovdiag.storage.json_format import to_json
from ovdiag.views import markdown


def to_markdown(report: Report) -> str:
    return markdown.draw(report, views_of(report))


TEXT_FORMATS: dict[str, Callable[[Report], str]] = {
    "json": to_json,
    "csv": to_csv,
    "markdown": to_markdown,
}
