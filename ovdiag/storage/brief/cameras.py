"""How many cameras a box can take, in one screen."""

from ovdiag.features.capacity import tables as camera_tables
from ovdiag.features.capacity import words as cameras
from ovdiag.records.finding import NOTE, OK
from ovdiag.records.report import Report
from ovdiag.storage.brief import parts
from ovdiag.storage.brief.parts import Brief, Line, Panel


def of_capacity(report: Report) -> Brief:
    found, run = report.capacity, report.main_run
    assert found
    dropped, latency = [*camera_tables.charts(found), None, None][:2]
    title = cameras.limit_title(found) if found.finished else ""
    lines = [
        *(Line(OK, text) for text in _in_sentences(cameras.answer_detail(found))[:2]),
        *(Line(NOTE, text) for text in _in_sentences(cameras.decoding_sentence(found))),
    ]
    return Brief(
        subject=parts.model_line(run.settings if run else found.settings, run),
        box=parts.box_line(report),
        alerts=cameras.alerts(report),
        result=dropped,
        action=Panel(title, cameras.limit_evidence(found), remark=cameras.what_helps(found))
        if title
        else parts.log_panel(run),
        chart=latency,
        lines=lines,
    )


def _in_sentences(text: str) -> list[str]:
    return [f"{part.removesuffix('.')}." for part in text.split(". ") if part]
