"""What is said of a matrix."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from ovdiag.records.finding import FAILED, NOTE
from ovdiag.records.matrix import Cell
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.settings.repeating import safe_to_repeat
from ovdiag.views.alerts import guess_alert
from ovdiag.views.captions import model_name, settings_caption
from ovdiag.views.commands import flags, model_word
from ovdiag.views.figures import DASH, count, duration, number, printable, size, table_duration
from ovdiag.views.view import ASIDE, MAIN, Line, Table, Text, View

_OF_TOKENS, _COPYING = ("Tokens/s", "First token"), "Copying in"
_ALL = (
    "Model", "Device", *_OF_TOKENS, "Median", "Range", "First call", "Compile", "Peak RSS",
    _COPYING,
)  # fmt: skip
# Cells are timed one after another, so a lead under this much may be the box's drift.
_LEAD = 1.03


_MOST_IN_PICTURE = 14
_DRIFT = "These were timed one after another, so a small lead may be drift."


def view(report: Report) -> View | None:
    if not (cells := report.matrix):
        return None
    asked = [run.settings for run in report.runs if run.trial]
    devices = " ".join(dict.fromkeys(filter(None, (safe_to_repeat(s)[0].device for s in asked))))
    shared = flags(replace(asked[-1], device=None)) if asked else []
    best = [cell is best_of(row) for row in by_model(cells).values() for cell in row]
    table = Table(
        rows(cells), columns(cells), best=[place for place, wins in enumerate(best) if wins]
    )
    lines = [Line(FAILED, text) for text in failures(cells)]
    if (more := len(cells) - _MOST_IN_PICTURE) > 0:
        lines.insert(0, Line(NOTE, f"The report holds {count(more, 'more row')}."))
    guesses = ((model_name(run.settings), guess_alert(run.model)) for run in report.runs)
    return View(
        "Matrix",
        matrix_verdict(cells),
        subheading=_DRIFT if len(cells) > 1 else "",
        subject=settings_caption(replace(report.main_settings or Settings(), device="Each device")),
        alerts=list(dict.fromkeys(f"{name}: {guess}" for name, guess in guesses if guess)),
        proof=replace(table, rows=table.rows[:_MOST_IN_PICTURE]),
        lines=lines,
        blocks=[table, *(Text(text, is_strong=True) for text in failures(cells))],
        command=["matrix", *dict.fromkeys(map(model_word, asked)), *shared, f"--devices={devices}"],
        rank=MAIN if report.is_about_matrix else ASIDE,
        mention=f"Matrix: {matrix_verdict(cells)}",
    )


def by_model(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    rows: dict[str, list[Cell]] = {}
    for cell in cells:
        rows.setdefault(cell.model, []).append(cell)
    return rows


def best_of(row: Sequence[Cell]) -> Cell | None:
    """Returns the cell that is clearly fastest, once each has had its turn."""
    timed = sorted((c for c in row if c.median_ms and not c.error), key=lambda c: c.median_ms or 0)
    if len(timed) < 2 or any(not cell.rounds and not cell.error for cell in row):
        return None
    best, *rivals = timed
    leads = (rivals[0].median_ms or 0) >= _LEAD * (best.median_ms or 0)
    return best if leads and all((best.high_ms or 0) <= (r.low_ms or 0) for r in rivals) else None


def spread(cell: Cell) -> str:
    return f"{number(cell.low_ms)}–{table_duration(cell.high_ms)}" if cell.rounds > 1 else DASH


def feeding(cell: Cell) -> str:
    """Words the cost of copying in. A negative one is noise, so it is called unclear."""
    cost_ms = cell.feed_cost_ms
    return "unclear" if cost_ms is not None and cost_ms <= 0 else table_duration(cost_ms)


def _shown(cells: Sequence[Cell]) -> list[bool]:
    """Says which of the columns have something to say."""
    has_tokens = any(cell.tokens_per_s for cell in cells)
    has_frames = not has_tokens or any(cell.rounds and not cell.tokens_per_s for cell in cells)
    return [{_COPYING: has_frames}.get(name, has_tokens or name not in _OF_TOKENS) for name in _ALL]


def columns(cells: Sequence[Cell]) -> list[str]:
    return list(compress(_ALL, _shown(cells)))


def rows(cells: Sequence[Cell]) -> list[list[str]]:
    shown = _shown(cells)
    whole = [
        [
            printable(cell.model),
            printable(cell.device) + (" (best)" if cell is best_of(row) else ""),
            number(cell.tokens_per_s),
            table_duration(cell.first_token_ms),
            "failed" if cell.error and not cell.rounds else table_duration(cell.median_ms),
            spread(cell),
            table_duration(cell.first_inference_ms),
            table_duration(cell.compile_ms),
            size(cell.rss_peak_bytes),
            feeding(cell),
        ]
        for row in by_model(cells).values()
        for cell in row
    ]
    return [list(compress(row, shown)) for row in whole]


def failures(cells: Sequence[Cell]) -> list[str]:
    return [printable(f"{c.model} on {c.device}: {c.error}") for c in cells if c.error]


def matrix_verdict(cells: Sequence[Cell]) -> str:
    models = by_model(cells)
    wins = Counter(best.device for row in models.values() if (best := best_of(row)))
    parts = [f"{device} is fastest on {number}" for device, number in wins.most_common()]
    timed = [cell for cell in cells if cell.median_ms and not cell.error]
    if not parts and len(timed) > 1:
        quickest, slowest = (pick(cell.median_ms or 0 for cell in timed) for pick in (min, max))
        speeds = sorted(cell.tokens_per_s or 0 for cell in timed)
        parts.append(
            f"they write {number(speeds[0], 2)} to {number(speeds[-1], 2)} tokens a second"
            if speeds[0]
            else f"a call takes {duration(quickest)} to {duration(slowest)}"
        )
    if failed := sum(bool(cell.error) for cell in cells):
        parts.append(f"{count(failed, 'run')} failed")
    devices = count(len({cell.device for cell in cells}), "device")
    return printable(
        f"{count(len(models), 'model')} on {devices}{': ' if parts else ''}{', '.join(parts)}."
    )
