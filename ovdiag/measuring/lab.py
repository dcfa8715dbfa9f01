"""What an experiment works with: engines, time, and a notebook for its evidence."""

import math
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from ovdiag.errors import CancelledError, OvdiagError
from ovdiag.measuring.alternation import (
    COMPLETIONS_PER_REQUEST,
    SLICE_S,
    Alternation,
    has_room_beside,
)
from ovdiag.measuring.statistics import LEAST_PAIRS
from ovdiag.records.comparison import Comparison
from ovdiag.records.finding import Evidence, Finding
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.runner.session import Session
from ovdiag.settings import Settings, device_kind, differences, model_alone
from ovdiag.wording.captions import changes

T = TypeVar("T")
# More pairs would narrow the interval below what two processes differ by anyway.
_MOST_ROUNDS = 30


class NotApplicableError(Exception):
    """An experiment cannot run here; the message says why."""


class Deadline(threading.Event):
    """Set when the user cancels or when time is up."""

    def __init__(self, cancel: threading.Event) -> None:
        super().__init__()
        self.cancel, self.at = cancel, math.inf

    def is_set(self) -> bool:
        return self.cancel.is_set() or time.monotonic() > self.at


@dataclass(frozen=True)
class Pace:
    """How long things took in the starting run, for planning."""

    # From a new process to a warm model, and the part of that spent reading and compiling.
    engine_s: float
    compile_s: float
    call_s: float
    # The time for each request to complete once.
    round_s: float

    def slice_s(self, requests: int = 1) -> float:
        round_s = max(self.round_s, self.call_s * requests)
        overhead_rounds = 2 if round_s > self.call_s else 1
        return max(SLICE_S, COMPLETIONS_PER_REQUEST * round_s) + overhead_rounds * round_s

    def trial_s(self, challengers: int = 1, requests: int = 1) -> float:
        each_s = self.engine_s + LEAST_PAIRS * self.slice_s(requests)
        return challengers * each_s + LEAST_PAIRS * self.slice_s() if challengers else 0.0


class Lab:
    """Speed is measured unpaced, uncached and without video; those have checks of their own."""

    def __init__(
        self, asked: Settings, goal: str, earlier: Report, cancel: threading.Event
    ) -> None:
        self.asked, self.goal, self.machine = asked, goal, earlier.machine
        self.settings = replace(model_alone(asked), cache=False, cache_dir=None, rate=None)
        self.deadline = Deadline(cancel)
        self.evidence = Evidence("")
        self.comparisons = list(earlier.comparisons)
        # When the experiment in hand should be done. It may go on for the pairs that it needs.
        self.due = math.inf
        self.pace = Pace(0, 0, 0, 0)
        self.examined = Report()
        # The source as a file, which every engine can play.
        self.recording: str | None = None
        self._earlier_runs = earlier.runs
        self._sessions: list[Session] = []
        self._memo: dict[str, Any] = {}
        self._scratch = tempfile.TemporaryDirectory(prefix="ovdiag-", ignore_cleanup_errors=True)
        self.base = self._plain = self._new_session(self.settings, "your settings")
        self.start: Run = self.base.snapshot()

    @property
    def on_gpu(self) -> bool:
        return any(device_kind(name) == "GPU" for name in self.start.effective.devices)

    @property
    def seconds_left(self) -> float:
        return self.due - time.monotonic()

    @property
    def seconds_until_cut_off(self) -> float:
        return self.deadline.at - time.monotonic()

    @property
    def plain_settings(self) -> Settings:
        """One call at a time, for questions about a single call."""
        return replace(self.settings, mode="sync", hint=None, requests=None, streams=None)

    def plain(self) -> Session:
        if self._plain.settings != self.plain_settings:
            self._make_room()
            self._plain = self._new_session(self.plain_settings, "one call at a time")
        self._plain.make_ready()
        return self._plain

    def session(
        self,
        role: str,
        settings: Settings,
        environment: Mapping[str, str] | None = None,
        host: Session | None = None,
    ) -> Session:
        """A session that lasts until the experiment ends. Its run is evidence under `role`."""
        label = ", ".join(changes(self.settings, settings)) or role
        session = self._new_session(settings, label, environment, host)
        self.cite(role, session)
        return session

    def alone(
        self, role: str, settings: Settings, environment: Mapping[str, str] | None = None
    ) -> Session:
        """A loaded engine that needs no other beside it."""
        self._make_room()
        session = self.session(role, settings, environment)
        session.load()
        return session

    def cite(self, role: str, session: Session) -> None:
        self.evidence.runs[role] = self._index(session)

    def trial(self, candidates: Mapping[str, Mapping[str, Any]], metric: str | None = None) -> None:
        """Sets each change against the starting settings."""
        sessions = {}
        for role, change in candidates.items():
            settings = replace(self.settings, **change)
            # On a dynamic model, a copying request can overwrite another request's shared array.
            dynamic = bool(self.start.model and self.start.model.dynamic)
            reuse = differences(self.settings, settings).keys() == {"feed"} and not dynamic
            sessions[role] = self.session(role, settings, host=self.base if reuse else None)
        self.alternate(self.base, sessions, metric or self.goal)
        for session in sessions.values():
            session.close()

    def alternate(
        self,
        base: Session,
        challengers: Mapping[str, Session],
        metric: str,
        slice_s: float = SLICE_S,
    ) -> None:
        alternation = Alternation(base, list(challengers.values()), metric)
        alternation.stop_when_clear, alternation.slice_s = True, slice_s
        alternation.prepare()
        alternation.run(self.seconds_left, _MOST_ROUNDS)
        for role, pairs in zip(challengers, alternation.pairs, strict=True):
            if pairs.a and not pairs.session.failure:
                self.evidence.comparisons[role] = len(self.comparisons)
                self.comparisons.append(
                    alternation.comparison(pairs, self._index(base), self._index(pairs.session))
                )

    def comparison(self, role: str) -> Comparison | None:
        index = self.evidence.comparisons.get(role)
        return None if index is None else self.comparisons[index]

    def once(self, name: str, measure: Callable[[], T]) -> T:
        """For a measurement that two checks share. Its evidence goes to both."""
        if name not in self._memo:
            own, self.evidence = self.evidence, Evidence(name)
            try:
                self._memo[name] = (measure(), self.evidence)
            finally:
                self.evidence = own
        result: T
        result, shared = self._memo[name]
        for part in ("runs", "comparisons", "series", "figures", "facts"):
            getattr(self.evidence, part).update(getattr(shared, part))
        return result

    @contextmanager
    def optional(self) -> Iterator[None]:
        """For a step whose failure, or running out of time, must not cost what is already known."""
        try:
            yield
        except OvdiagError:
            return
        except CancelledError:
            if self.deadline.cancel.is_set():
                raise

    def box_findings(self, check: str) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.examined.findings if finding.id == check)

    def has_measured(self, name: str) -> bool:
        return name in self._memo

    def need_fresh_processes(self) -> None:
        if self.settings.in_process:
            raise NotApplicableError("It needs a fresh process, which --in-process rules out.")

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch.name))

    def runs(self) -> tuple[Run, ...]:
        own = (replace(session.snapshot(), trial=True) for session in self._sessions)
        return (*self._earlier_runs, *own)

    def tidy(self) -> None:
        for session in reversed(self._sessions):
            if session not in (self.base, self._plain):
                session.close()

    def close(self) -> None:
        self.deadline.at = 0
        for session in self._sessions:
            session.close()
        self._scratch.cleanup()

    def _make_room(self) -> None:
        for session in (self._plain, self.base):
            if not has_room_beside(session):
                session.close()

    def _new_session(
        self,
        settings: Settings,
        label: str,
        environment: Mapping[str, str] | None = None,
        host: Session | None = None,
    ) -> Session:
        self._sessions.append(Session(settings, self.deadline, label, environment, host))
        self._sessions[-1].recording = self.recording if settings.source else None
        return self._sessions[-1]

    def _index(self, session: Session) -> int:
        return len(self._earlier_runs) + self._sessions.index(session)
