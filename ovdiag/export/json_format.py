"""The Report as JSON."""

import json

from ovdiag.records.codec import encode
from ovdiag.records.report import Report


def to_json(report: Report) -> str:
    """ASCII only, so that no console or editor can change a name in it."""
    return json.dumps(encode(report), allow_nan=False) + "\n"
