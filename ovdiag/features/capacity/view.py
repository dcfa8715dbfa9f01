"""What is said of a count of cameras."""

from ovdiag.features.capacity import tables, words
from ovdiag.records.capacity import DEFAULT_CONFIRM_S, Capacity
from ovdiag.records.finding import NOTE, OK
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.views import parts
from ovdiag.views.commands import flags, model_word
from ovdiag.views.view import ALONE, Code, Line, Panel, Text, View


def view(report: Report) -> View | None:
    found, run = report.capacity, report.main_run
    if found is None:
        return None
    charts = tables.charts(found)
    dropped, latency = [*charts, None, None][:2]
    limit = Panel(
        words.limit_title(found), words.limit_evidence(found), remark=words.what_helps(found)
    )
    limit = limit if found.finished else Panel("")
    answer, decoding = words.answer_detail(found), words.decoding_sentence(found)
    models = [
        line.strip(" ,") for line in found.python.splitlines() if line.startswith("    Model(")
    ]
    return View(
        "Cameras",
        words.verdict(report),
        subheading=limit.title,
        subject=parts.model_line(run.settings if run else found.settings, run),
        alerts=words.alerts(report),
        result=dropped,
        action=limit if limit.title else parts.log_panel(run),
        proof=latency,
        lines=[*_lines(OK, answer)[:2], *_lines(NOTE, decoding)],
        blocks=[
            Text(limit.text),
            Text(limit.remark, is_strong=True),
            Text(answer),
            Text(decoding),
            *charts,
            *tables.tables(report),
            Code(found.python, "python", models),
        ],
        command=_command(found),
        rank=ALONE,
    )


def _lines(mark: str, text: str) -> list[Line]:
    return [Line(mark, f"{part.removesuffix('.')}.") for part in text.split(". ") if part]


def _command(found: Capacity) -> list[str]:
    words = ["capacity", model_word(found.settings), *flags(found.settings)]
    for source in found.sources[1:]:
        words += flags(Settings(source=source))
    if found.keeps_mode and found.settings.mode == Settings().mode:
        words.append(f"--mode={found.settings.mode}")
    values = {
        "fps": found.fps,
        "camera-fps": None if found.source_fps else found.camera_fps,
        "cameras": found.cameras,
        "max-latency": found.max_latency_ms,
        "seconds": None if found.confirm_s == DEFAULT_CONFIRM_S else found.confirm_s,
    }
    if found.sources and found.camera_fps is None and found.finished:
        # An earlier release decoded only the frames that it inferred.
        values["camera-fps"] = found.fps
    return [*words, *(f"--{key}={value:g}" for key, value in values.items() if value)]
