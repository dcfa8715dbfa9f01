"""Tries the media driver of each Intel GPU, in processes of its own."""

import itertools
import os
import threading
from contextlib import closing
from dataclasses import replace

from ovdiag.errors import CRASHED, HUNG, MeasureError
from ovdiag.features.doctor.rules.video import qsv_runtime
from ovdiag.records.box import Box, Card
from ovdiag.records.machine import Machine
from ovdiag.records.protocol import TryVideoDriver
from ovdiag.records.video_driver import CRASHES, NO_NODE, VARIABLES, VideoDriver
from ovdiag.runner import child
from ovdiag.runner.catalog import LISTING_PATIENCE_S
from ovdiag.settings import Settings
from ovdiag.system.box.survey import device_table


def with_video_drivers(
    box: Box, machine: Machine, source: str | None, cancel: threading.Event
) -> Box:
    """With a `source`, it also tries to decode that."""
    drivers = (_of_card(card, machine, source, cancel) for card in box.intel_gpus)
    return replace(box, video_drivers=tuple(drivers))


def _of_card(
    card: Card, machine: Machine, source: str | None, cancel: threading.Event
) -> VideoDriver:
    if not card.node:
        return VideoDriver(card.address, NO_NODE)
    gpu, library = machine.gpu_of(card), qsv_runtime(card, device_table())[0]
    asked = TryVideoDriver(card.node, gpu.name if gpu else None, library, source)
    found = replace(_tried(asked, cancel), address=card.address)
    present = [name for name in VARIABLES if name in os.environ] if found.broken_link else []
    for count in range(1, len(present) + 1):
        for names in itertools.combinations(present, count):
            if not _tried(replace(asked, source=None, without=names), cancel).broken_link:
                return replace(found, harmful_variables=names)
    return found


def _tried(asked: TryVideoDriver, cancel: threading.Event) -> VideoDriver:
    with closing(child.open_link(Settings(), cancel)) as link:
        try:
            return link.call(asked, hang_timeout_s=lambda: LISTING_PATIENCE_S)
        except MeasureError as error:
            if error.failure not in (CRASHED, HUNG):
                raise
            return VideoDriver(broken_link=CRASHES, log=str(error))
