"""One stretch of the live monitor."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass

from ovdiag.errors import CancelledError, OvdiagError
from ovdiag.records.run import Run
from ovdiag.records.video import Picture
from ovdiag.runner.session import Session
from ovdiag.settings import Settings

# Flipping several toggles in a row should start one engine, not one for each.
_SETTLE_S = 0.15


@dataclass(frozen=True)
class LiveState:
    """The stretch that is running, or has just ended."""

    run: Run
    # None once it has ended.
    phase: str | None
    preview: Picture | None = None


def run_stretch(
    settings: Settings, publish: Callable[[LiveState], None], cancel: threading.Event
) -> None:
    """Runs until cancelled or until the engine fails; the last state published says which."""
    if cancel.wait(_SETTLE_S):
        return
    session = Session(settings, cancel)
    session.on_change = lambda: publish(
        LiveState(session.snapshot(), session.phase, session.preview)
    )
    session.on_change()
    try:
        with closing(session), suppress(CancelledError, OvdiagError):
            session.make_ready()
            session.run()
    finally:
        publish(LiveState(session.snapshot(), None, session.preview))
