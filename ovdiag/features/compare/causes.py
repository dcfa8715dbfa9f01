"""Leads a view of two reports with what can explain the change between them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ovdiag.features.compare import differences, facts
from ovdiag.features.compare.differences import Difference
from ovdiag.records.run import Run
from ovdiag.views import captions
from ovdiag.views.commands import compare_words, flags, model_word
from ovdiag.views.figures import DASH, listed, printable, sentences
from ovdiag.views.quoting import shell_line
from ovdiag.views.view import Panel, Table, Text, View

CAVEAT = "Not measured together: a small difference may come from other programs or from heat."
_MOST_IN_PICTURE = 4
_DESCRIBED: dict[str, Callable[[Run], object]] = {
    "Name": lambda run: captions.model_name(run.settings),
    "Inputs": lambda run: run.model and captions.model_caption(run.model),
    "Settings": lambda run: None if run.program else captions.settings_caption(run.settings),
    "Frames": captions.feed_caption,
    "Requests": captions.requests_caption,
    "GPU drivers": lambda run: run.machine and listed(g.driver or DASH for g in run.machine.gpus),
    "ovdiag": lambda run: run.machine and run.machine.ovdiag,
    "Error": lambda run: run.error,
}


def fact_rows(runs: Sequence[Run]) -> tuple[list[list[str]], Text]:
    """Returns a row for each fact in which any two runs differ, and the others as a sentence."""
    sides = [facts.Side(run) for run in runs]
    told = (facts.SETTINGS, facts.OWN_TIME, facts.KERNELS)
    said = {
        **{fact.name: [*map(fact.say, sides)] for fact in facts.FACTS if fact.name not in told},
        **{name: [say(run) for run in runs] for name, say in _DESCRIBED.items()},
    }
    rows = [
        [f"{name} digest" if name == facts.MODEL else name]
        + [DASH if value is None or value == "" else printable(str(value)) for value in values]
        for name, values in said.items()
    ]
    alike = [f"{row[0]}: {row[1]}" for row in rows if len({*row[1:]}) == 1 and row[1] != DASH]
    sentence = Text(f"The same in all: {' · '.join(alike)}." if alike else "")
    return [row for row in rows if len({*row[1:]}) > 1], sentence


def with_causes(made: View, before: Run, after: Run, speedup: float | None) -> View:
    found = differences.between(before, after, speedup)
    rows = [
        (each.name, each.text + ("" if each.can_explain else " (this works the other way)"))
        for each in found
    ]
    command = _command(before, after, found[0]) if found and found[0].can_explain else ""
    offer = "To test the likeliest cause, time both sides of it on one box:" if command else ""
    failed = [printable(f"{run.label} failed.") for run in (before, after) if run.error]
    lacking = differences.unrecorded((before, after))
    return replace(
        made,
        headline=sentences(*failed, made.headline, differences.cause_sentence(found, speedup)),
        alerts=[*filter(None, [lacking]), *made.alerts],
        action=Panel(
            "What differs, likeliest cause first",
            "" if rows else "Nothing that both reports record.",
            rows[:_MOST_IN_PICTURE],
            code=[command] if command else [],
            remark=CAVEAT,
        ),
        blocks=[
            Table(rows, ("Likeliest cause first", printable(f"{before.label} → {after.label}"))),
            Text(CAVEAT, is_strong=True),
            Text(sentences(offer, command), is_strong=True),
            *made.blocks,
        ],
    )


def _command(before: Run, after: Run, lead: Difference) -> str:
    if bool(before.program) != bool(after.program):
        return ""
    if before.program:
        changes = differences.changes_to_try(before, after, lead)
        tries = [word for change in changes for word in ("--try", printable(change))]
        return shell_line(["ovdiag", "trace", *tries, "--", "YOUR_COMMAND"]) if tries else ""
    if sides := differences.sides_to_try(before, after, lead):
        return shell_line(["ovdiag", *compare_words(*sides)])
    named = {
        facts.OPENVINO: ("--a", "python=ONE_ENVIRONMENT", "--b", "python=THE_OTHER"),
        facts.MODEL: ("--b", "model=THE_OTHER_FILE"),
    }
    own = replace(before.settings, python=None)
    words = ["ovdiag", "compare", model_word(own), *flags(own), *named.get(lead.name, ())]
    return shell_line(words) if lead.name in named else ""
