"""Every text format, by name."""

from collections.abc import Callable

from ovdiag.export.csv_format import to_csv
from ovdiag.export.json_format import to_json
from ovdiag.export.markdown_format import to_markdown
from ovdiag.records.report import Report

TEXT_FORMATS: dict[str, Callable[[Report], str]] = {
    "json": to_json,
    "csv": to_csv,
    "markdown": to_markdown,
}
