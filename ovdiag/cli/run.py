"""`ovdiag run`."""

import argparse
import threading
from contextlib import closing
from dataclasses import replace

from ovdiag.cli import terminal
from ovdiag.cli.arguments import add_model, add_settings, checked, settings_from
from ovdiag.cli.outputs import Outputs, add_outputs
from ovdiag.records.report import Report, now_utc
from ovdiag.records.run import STEADY
from ovdiag.runner.catalog import describe_machine, model_path, with_device
from ovdiag.runner.session import DEFAULT_RUN_S, Session
from ovdiag.settings.parsing import parse_count, parse_positive
from ovdiag.wording import captions, figures

HELP = "run a model and report its fps, latency and memory"


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    length = parser.add_mutually_exclusive_group()
    length.add_argument(
        "--seconds",
        type=checked(parse_positive),
        metavar="S",
        help=f"time to measure, after warm-up (default {DEFAULT_RUN_S:g})",
    )
    length.add_argument(
        "--iterations", type=checked(parse_count), metavar="N", help="calls to measure instead"
    )
    add_settings(parser)
    add_outputs(parser)


def execute(arguments: argparse.Namespace, cancel: threading.Event) -> Report:
    settings = settings_from(arguments)
    outputs = Outputs(arguments, [settings.model], streams_calls=True)
    model_path(settings, cancel)
    machine = describe_machine(settings, cancel)
    session = Session(with_device(settings, machine), cancel)
    if arguments.pasted and not (arguments.seconds or arguments.iterations):
        pasted = arguments.pasted
        arguments.seconds = pasted.seconds and parse_positive(pasted.seconds)
        arguments.iterations = pasted.iterations and parse_count(pasted.iterations)
    seconds = None if arguments.iterations else arguments.seconds or DEFAULT_RUN_S
    created = now_utc()

    def report() -> Report:
        run = replace(session.snapshot(), label=captions.settings_caption(session.settings))
        return Report(created=created, machine=machine, runs=(run,))

    with outputs.recording(report) as autosave, closing(session), terminal.progress() as show:

        def on_change() -> None:
            show(captions.PHASE_NAMES[session.phase], _so_far(session))
            autosave.offer(report)

        session.on_change = on_change
        session.make_ready()
        with outputs.calls() as rows_for:
            if rows_for:
                session.on_rows = rows_for(session.settings, captions.model_name(settings), 1)
            session.run(seconds, arguments.iterations)
    return report()


def _so_far(session: Session) -> str:
    run = session.snapshot()
    if session.phase != STEADY:
        return figures.elapsed(run.duration_s)
    return f"{figures.elapsed(run.summary.seconds or 0)} · {figures.fps(run.summary.fps)}"
