"""The parts of a view that set one run against another."""

import re
from collections.abc import Callable
from dataclasses import replace

from ovdiag.records.metrics import MEMORY
from ovdiag.records.run import Run
from ovdiag.views import captions, parts
from ovdiag.views.alerts import alerts
from ovdiag.views.figures import sentence
from ovdiag.views.language import attention_caption
from ovdiag.views.run_changes import Change, Pair
from ovdiag.views.view import Panel, View

EFFECTS: dict[str, Callable[[Run], str]] = {
    "Device": captions.device_caption,
    "Cache": captions.cache_caption,
    "Frames": captions.feed_caption,
    "Requests": captions.requests_caption,
    "Attention": lambda run: attention_caption(run.effective),
}


def with_pair(made: View, pair: Pair) -> View:
    sides = [(name, say(pair.before), say(pair.after)) for name, say in EFFECTS.items()]
    rows = [(name, after) for name, before, after in sides if after and before != after]
    changed = sentence(", ".join(pair.settings_changed) or "nothing: the settings are the same")
    return replace(
        made,
        subject=f"Baseline: {parts.model_line(pair.before.settings, pair.before)}",
        alerts=_alerts_of_both(pair),
        action=Panel(
            "What changed",
            changed,
            [row for row in rows if row[0] != "Cache" or pair.after.settings.cache],
        ),
    )


def _alerts_of_both(pair: Pair) -> list[str]:
    before, after = alerts(pair.before), alerts(pair.after)
    return [
        *(alert for alert in before if alert in after),
        *(f"In {pair.before_name}: {alert}" for alert in before if alert not in after),
        *(
            f"In {in_a_sentence(pair.after_name)}: {alert}"
            for alert in after
            if alert not in before
        ),
    ]


def in_a_sentence(name: str) -> str:
    return re.sub("^Run ", "run ", name)


def with_memory(pair: Pair) -> list[Change]:
    memory = Change.between(MEMORY, pair.before, pair.after)
    return [*pair.changes, *([memory] if memory.is_measured else [])]
