"""The engines of one diagnosis, and the runs that they leave."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ovdiag.errors import OvdiagError
from ovdiag.measuring.alternation import has_room_beside
from ovdiag.measuring.evidence import RunRef
from ovdiag.records.run import Run
from ovdiag.runner.file_guard import FileGuard
from ovdiag.runner.session import Session
from ovdiag.settings import Settings
from ovdiag.system.scratch import scratch_folder
from ovdiag.views.captions import changes

# Taking turns cancels what drift is left after this.
_WARM_UP_PATIENCE_S = 1.0


class Engines:
    def __init__(
        self, settings: Settings, earlier: Sequence[Run], stop: threading.Event, guard: FileGuard
    ) -> None:
        # The source as a file, which every engine can play.
        self.recording: str | None = None
        # Frames of it, for the engines that run the model alone.
        self.pictures: str | None = None
        self._earlier, self._stop, self._guard = earlier, stop, guard
        self._sessions: list[Session] = []
        self._scratch = ExitStack()
        self._own = settings
        self.base = self._sync = self._add(settings, "your settings")

    def rebase(self, settings: Settings) -> None:
        """Makes these the settings that trials are set against."""
        self._sync.close()
        self.base.close()
        self.base = self._sync = self._add(settings, ", ".join(changes(self._own, settings)))

    def session(
        self,
        settings: Settings,
        name: str = "again",
        host: Session | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> Session:
        """Returns a session that lasts until the check ends. Its label is what it changes."""
        label = ", ".join(changes(self._own, settings)) or name
        session = self._add(settings, label, host, environment)
        session.warm_up_patience_s = _WARM_UP_PATIENCE_S
        return session

    def session_of_copy(self, settings: Settings) -> Session:
        """Returns a session for a model that ovdiag wrote, and may remove meanwhile."""
        session = self.session(settings)
        session.guard = FileGuard()
        return session

    def load_alone(
        self, settings: Settings, name: str = "again", environment: Mapping[str, str] | None = None
    ) -> Session:
        """Loads the model in an engine that needs no other beside it."""
        self._make_room()
        session = self.session(settings, name, environment=environment)
        session.load()
        return session

    @property
    def sync_settings(self) -> Settings:
        """One call at a time, for questions about a single call."""
        return replace(self.base.settings, mode="sync", hint=None, requests=None, streams=None)

    def sync_session(self) -> Session:
        if self._sync.settings != self.sync_settings:
            self._make_room()
            self._sync = self._add(self.sync_settings, "one call at a time")
        self._sync.make_ready()
        return self._sync

    def ref(self, session: Session) -> RunRef:
        return RunRef(len(self._earlier) + self._sessions.index(session))

    def runs(self) -> tuple[Run, ...]:
        own = (replace(session.snapshot(), trial=True) for session in self._sessions)
        return (*self._earlier, *own)

    def failures(self) -> dict[int, OvdiagError]:
        """Returns the latest failure of each run that has had one."""
        return {self.ref(each): each.failure for each in self._sessions if each.failure}

    def new_folder(self) -> Path:
        """Returns an empty folder that lasts as long as the diagnosis."""
        return self._scratch.enter_context(scratch_folder())

    def tidy(self) -> None:
        for session in reversed(self._sessions):
            if session not in (self.base, self._sync):
                session.close()

    def close(self) -> None:
        for session in self._sessions:
            session.close()
        self._scratch.close()

    def _make_room(self) -> None:
        for session in (self._sync, self.base):
            if not has_room_beside(session):
                session.close()

    def _add(
        self,
        settings: Settings,
        label: str,
        host: Session | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> Session:
        session = Session(settings, self._stop, label, environment, host, self._guard)
        session.recording = self.recording if settings.source else None
        session.pictures = None if settings.source else self.pictures
        self._sessions.append(session)
        return session
