"""Examines this box, or a copy of another's files. It changes nothing."""

import sys
import threading
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from ovdiag.errors import MeasureError, OvdiagError
from ovdiag.features.doctor.rules.doctor import examined
from ovdiag.features.doctor.rules.relevance import weighed_for
from ovdiag.features.doctor.video_probe import with_video_drivers
from ovdiag.measuring.job import Job
from ovdiag.records.box import Box
from ovdiag.records.machine import NO_LOADER, Machine
from ovdiag.records.report import Report, now_utc
from ovdiag.runner import catalog
from ovdiag.settings import Settings
from ovdiag.system.box import capture
from ovdiag.system.box.software import load_error
from ovdiag.system.box.survey import device_table, machine_of, survey
from ovdiag.system.box.tree import Tree
from ovdiag.system.facts import host_facts
from ovdiag.system.folders import write_atomically
from ovdiag.system.programs import held_to_fewer_cores


class DoctorJob(Job):
    def __init__(
        self, settings: Settings, root: Path | None = None, capture_to: Path | None = None
    ) -> None:
        """`root` is a copy of another box's files. `capture_to` gets the files that were read."""
        super().__init__()
        self._settings, self._root, self._capture_to = settings, root, capture_to

    def _known(self) -> Report:
        return self._empty

    def _prepare(self) -> None:
        with capture.opened(self._root) if self._root else nullcontext(Tree()) as tree:
            self._empty = (
                examine_copy(tree)
                if self._root
                else examine_here(self._settings, self._cancel, tree=tree)
            )
            if self._capture_to and self._empty.box:
                # A live box's facts come from elsewhere. Reading them here captures their files.
                machine_of(tree)
                self._packed = capture.pack(tree, self._empty.box)

    def _measure(self) -> None:
        if self._capture_to:
            try:
                write_atomically(self._capture_to, self._packed)
            except OSError as error:
                message = f"{self._capture_to} could not be written: {error.strerror}."
                raise MeasureError(message) from error


def examine_copy(tree: Tree) -> Report:
    report = Report(created=now_utc(), machine=machine_of(tree))
    return examined(report, survey(tree, live=False), device_table())


def examine_here(
    settings: Settings,
    cancel: threading.Event,
    machine: Machine | None = None,
    tree: Tree | None = None,
) -> Report:
    """Examines this box. With `machine`, it weighs the findings for the settings' device."""
    is_for_a_run = machine is not None
    box = _survey_here(tree or Tree())
    try:
        machine = machine or catalog.describe_machine(settings, cancel)
        box = _probed(box, machine, settings, cancel)
    except OvdiagError as error:
        machine, box = host_facts(), replace(box, openvino_error=str(error))
    if box.has_video_engine and not (settings.in_process or box.openvino_error):
        if not is_for_a_run:
            box = with_video_drivers(box, machine, catalog.source_address(settings, cancel), cancel)
        elif settings.source:
            box = with_video_drivers(box, machine, None, cancel)
    box = box if is_for_a_run else replace(box, held_programs=held_to_fewer_cores())
    report = examined(Report(created=now_utc(), machine=machine), box, device_table())
    return weighed_for(settings, report) if is_for_a_run else report


def _survey_here(tree: Tree) -> Box:
    if sys.platform == "win32":
        from ovdiag.system.box import windows

        return windows.survey(device_table())
    return survey(tree, live=True) if sys.platform == "linux" else Box(linux=False)


def _probed(box: Box, machine: Machine, settings: Settings, cancel: threading.Event) -> Box:
    """Tries the drivers of a missing GPU. Other processes do that, since a driver can crash."""
    box = replace(box, listing_error=machine.listing_error)
    if not machine.listing_error:
        box = replace(box, has_loader=machine.no_gpu_reason != NO_LOADER)
    if machine.gpus or machine.listing_error or settings.in_process or not box.linux:
        return box
    try:
        if box.icds:
            tried = (replace(icd, load_error=load_error(icd.library)) for icd in box.icds)
            box = replace(box, icds=tuple(tried))
        if box.icds and box.intel_gpus:
            variables = device_table().address_space_fault.variables
            found = catalog.list_devices(settings, cancel, environment=variables).gpus
            box = replace(box, found_with_workaround=bool(found))
    except MeasureError as error:
        box = replace(box, listing_error=str(error))
    return box
