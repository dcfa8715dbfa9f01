"""One run of the live monitor."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ovdiag.errors import OvdiagError
from ovdiag.features.run.job import RunJob
from ovdiag.records.run import Run
from ovdiag.records.video import Picture

# Flipping several toggles in a row should start one engine, not one for each.
_SETTLE_S = 0.15


@dataclass(frozen=True)
class LiveState:
    """The run that is running, or has just ended."""

    run: Run
    # None once it has ended.
    phase: str | None
    preview: Picture | None = None


def run_live(job: RunJob, publish: Callable[[LiveState], None], cancel: threading.Event) -> None:
    """Runs until cancelled or until the engine fails. The last state published says which."""
    if cancel.wait(_SETTLE_S):
        return

    def publish_phase(progress: object = None) -> None:
        publish(LiveState(job.session.snapshot(), job.session.phase, job.session.preview))

    publish_phase()
    failure: dict[str, Any] = {}
    try:
        job.run(cancel, publish_phase)
    except OvdiagError as error:
        failure = {"error": str(error), "failure": error.failure, "log": error.detail or None}
    finally:
        publish(LiveState(replace(job.session.snapshot(), **failure), None, job.session.preview))
