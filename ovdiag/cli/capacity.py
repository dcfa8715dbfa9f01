"""`ovdiag capacity`."""

import argparse
import threading
from dataclasses import replace

from ovdiag.cli.arguments import add_model, add_settings, checked, settings_from
from ovdiag.cli.outputs import Outputs, add_outputs
from ovdiag.features.capacity.job import CapacityJob
from ovdiag.records.capacity import DEFAULT_CONFIRM_S, Capacity
from ovdiag.records.report import Report
from ovdiag.settings.parsing import (
    parse_camera_fps,
    parse_cameras,
    parse_milliseconds,
    parse_seconds,
    parse_source,
)

HELP = "find how many cameras this box can take; --source may be repeated"


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--fps",
        type=checked(parse_camera_fps),
        required=True,
        metavar="F",
        help="the frames of each camera that are inferred in a second",
    )
    parser.add_argument(
        "--camera-fps",
        type=checked(parse_camera_fps),
        metavar="F",
        help="the frames that each camera sends, which are all decoded (default: the video's own)",
    )
    parser.add_argument(
        "--cameras", type=checked(parse_cameras), metavar="N", help="answer yes or no for this many"
    )
    parser.add_argument(
        "--max-latency",
        type=checked(parse_milliseconds),
        metavar="MS",
        help="the limit for every camera's p95 latency",
    )
    parser.add_argument(
        "--seconds",
        type=checked(parse_seconds),
        default=DEFAULT_CONFIRM_S,
        metavar="S",
        help=f"how long the answer must hold (default {DEFAULT_CONFIRM_S:g}); heat takes minutes",
    )
    add_settings(parser)
    add_outputs(parser)


def execute(arguments: argparse.Namespace, cancel: threading.Event) -> Report:
    settings = settings_from(arguments)
    given = [(key.lstrip("-"), text.strip()) for key, text in arguments.options]
    sources = tuple(
        parse_source(text) for key, text in given if key == "source" and settings.source
    )
    asked = Capacity(
        settings,
        arguments.fps,
        arguments.cameras,
        max_latency_ms=arguments.max_latency,
        sources=sources,
        camera_fps=arguments.camera_fps,
        keeps_mode="mode" in dict(given),
        confirm_s=arguments.seconds,
    )
    measured = [settings, *(replace(settings, source=each) for each in sources)]
    return Outputs(arguments, measured).record(CapacityJob(asked), cancel)
