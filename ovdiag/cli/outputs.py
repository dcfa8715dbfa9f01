"""Where a command's results go."""

import argparse
import functools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ovdiag.cli import terminal
from ovdiag.errors import BadInputError, MeasureError
from ovdiag.features import views_of
from ovdiag.features.request import check_writable
from ovdiag.measuring.job import Job, Progress, RowsFor
from ovdiag.records.report import Report
from ovdiag.runner.input_files import same_file
from ovdiag.runner.session import OnRows
from ovdiag.settings import Settings
from ovdiag.settings.parsing import parse_path
from ovdiag.storage.csv_format import CallWriter
from ovdiag.storage.formats import TEXT_FORMATS
from ovdiag.storage.history import Autosave
from ovdiag.storage.privacy import Redactor, safe_to_post
from ovdiag.storage.targets import STANDARD_OUTPUT, Target, is_someone_elses
from ovdiag.system.qt_libraries import explain_missing
from ovdiag.views.captions import model_name
from ovdiag.views.terminal import draw

_HELP = {
    "json": "write the report",
    "csv": "write the times",
    "markdown": "write it in the fields of OpenVINO's performance issue form",
    "png": "draw the picture, which also holds the whole report",
}


def add_outputs(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output (- is standard output)")
    for name, text in _HELP.items():
        group.add_argument(f"--{name}", metavar="FILE", help=text)
    group.add_argument("--long", action="store_true", help="draw every section, not one screen")
    group.add_argument(
        "--hide-names", action="store_true", help="leave the model's and layers' names out of files"
    )
    group.add_argument(
        "--verbose",
        action="store_true",
        help="show every check with its interval and method, full errors, and device properties",
    )


class Outputs:
    """The files that a command writes.

    They are checked before measuring, so that a mistyped folder costs no run."""

    def __init__(
        self,
        arguments: argparse.Namespace,
        inputs: Iterable[str | Path] = (),
        streams_calls: bool = False,
        is_beside_program: bool = False,
    ) -> None:
        """Beside a program, it replaces only ovdiag's own files. Nobody knows the program's."""
        given = {name: vars(arguments)[name] for name in _HELP}
        given["timeline"] = (vars(arguments).get("timeline") or [None])[-1]
        self._targets = {
            name: Target(text if text == STANDARD_OUTPUT else parse_path(text), is_beside_program)
            for name, text in given.items()
            if text is not None
        }
        pasted = vars(arguments).get("pasted")
        taken = dict.fromkeys(map(Path, [*inputs, *(pasted.files if pasted else ())]), "the input")
        for name, target in self._targets.items():
            if clash := same_file(target.path, taken):
                raise BadInputError(f"--{name} {given[name]} would overwrite {taken[clash]}.")
            taken[target.path] = f"--{name}"
            if is_beside_program and target.is_file and is_someone_elses(target.path):
                raise BadInputError(
                    f"--{name} {given[name]} would overwrite a file that ovdiag did not write, and "
                    "that the program may need. Choose another name, or delete it."
                )
            if not target.is_stdout:
                check_writable(name, target.path)
        self.hide_names: bool = arguments.hide_names
        self._verbose = arguments.verbose
        self.uses_stdout = any(target.is_stdout for target in self._targets.values())
        # A row for each call can only be streamed, and so can a timeline.
        self._calls_target = self._targets.pop("csv", None) if streams_calls else None
        self.timeline = self._targets.pop("timeline", None)
        self._redactor = Redactor(self.hide_names)
        self._draw = _card_drawer(arguments.long) if "png" in self._targets else None

    def record(self, job: Job, cancel: threading.Event, redraws: bool = True) -> Report:
        """Runs the job, saves its report as it grows, and delivers that however the job ends."""
        target = self._targets.get("json")
        autosave = Autosave(
            terminal.show_error, target.growing if target and target.is_file else None
        )
        autosave.hide_names = self.hide_names

        def on_progress(progress: Progress) -> None:
            show(progress)
            if progress.is_result:
                autosave.save(job.report())
            else:
                autosave.offer(job.report)

        try:
            with terminal.progress(job.report, redraws) as show:
                job.run(cancel, on_progress)
        finally:
            autosave.close(job.report())
            if job.has_begun:
                self.deliver(job.report())
        return job.report()

    @contextmanager
    def calls(self) -> Iterator[RowsFor | None]:
        """Gives what makes a receiver of times, from the settings, a model's name and the round."""
        target = self._calls_target
        if target is None:
            yield None
            return

        def rows_for(settings: Settings, name: str, number: int) -> OnRows:
            safe = self._redactor.settings(settings)
            shown = model_name(safe) if self.hide_names else self._redactor.model_name(name)
            return writer().rows_for(shown, safe.device or "", number)

        @functools.cache
        def writer() -> CallWriter:
            """Opens the file only once there are times, so that a refusal leaves it alone."""
            if target.is_stdout:
                return CallWriter(sys.stdout)
            return CallWriter(
                stack.enter_context(target.path.open("w", encoding="utf-8", newline=""))
            )

        try:
            with ExitStack() as stack:
                yield rows_for
        except BrokenPipeError:
            raise
        except OSError as error:
            raise MeasureError(f"{target.path} could not be written: {error.strerror}.") from error

    def deliver(self, report: Report) -> None:
        """Writes every file that it can, and the summary, before raising for any that failed."""
        failures, safe = [], safe_to_post(report, self.hide_names)
        for name, target in self._targets.items():
            try:
                target.write(self._render(name, safe))
            except OSError as error:
                failures.append(f"{target.path} could not be written: {error.strerror}.")
            except MeasureError as error:
                failures.append(str(error))
        stream = sys.stderr if self.uses_stdout else sys.stdout
        draw(report, views_of(report), stream, self._verbose)
        if failures:
            raise MeasureError(" ".join(failures))

    def _render(self, name: str, report: Report) -> bytes:
        if name == "png" and self._draw:
            return self._draw(report)
        return TEXT_FORMATS[name](report).encode()


def _card_drawer(is_long: bool) -> Callable[[Report], bytes]:
    try:
        # Imported late: everything else works where Qt is not installed.
        from ovdiag.gui.saving import card
    except ImportError as error:
        raise MeasureError(
            f"--png cannot draw: {explain_missing() or error}\n"
            "Or write --json here, and draw it elsewhere with ovdiag report FILE --png."
        ) from error
    card.start_without_display()
    return functools.partial(card.card_png, is_long=is_long)
