"""Examines this box, or a copy of another's files. It changes nothing."""

import sys
import threading
from contextlib import suppress
from dataclasses import replace

from ovdiag.diagnosis.box.doctor import examined
from ovdiag.errors import MeasureError, OvdiagError
from ovdiag.records.box import Box
from ovdiag.records.machine import NO_LOADER, Machine
from ovdiag.records.report import Report, now_utc
from ovdiag.runner import catalog
from ovdiag.settings import Settings
from ovdiag.system.box.software import load_error
from ovdiag.system.box.survey import device_table, machine_of, survey
from ovdiag.system.box.tree import Tree
from ovdiag.system.facts import host_facts


def examine_copy(tree: Tree) -> Report:
    report = Report(created=now_utc(), machine=machine_of(tree))
    return examined(report, survey(tree, live=False), device_table())


def examine_here(
    settings: Settings,
    cancel: threading.Event,
    machine: Machine | None = None,
    tree: Tree | None = None,
) -> Report:
    box = survey(tree or Tree(), live=True) if sys.platform == "linux" else Box(linux=False)
    try:
        machine = machine or catalog.describe_machine(settings, cancel)
        box = _probed(box, machine, settings, cancel)
    except OvdiagError as error:
        machine, box = host_facts(), replace(box, openvino_error=str(error))
    return examined(Report(created=now_utc(), machine=machine), box, device_table())


def _probed(box: Box, machine: Machine, settings: Settings, cancel: threading.Event) -> Box:
    """Loading a driver can crash, so other processes do it, and only when a GPU is missing."""
    box = replace(box, listing_error=machine.listing_error)
    if not machine.listing_error:
        box = replace(box, has_loader=machine.no_gpu_reason != NO_LOADER)
    if machine.gpus or machine.listing_error or settings.in_process:
        return box
    with suppress(MeasureError):
        if box.icds:
            tried = (replace(icd, load_error=load_error(icd.library)) for icd in box.icds)
            box = replace(box, icds=tuple(tried))
        if box.icds and box.intel_gpus:
            variables = device_table().address_space_fault.variables
            found = catalog.list_devices(settings, cancel, environment=variables).gpus
            box = replace(box, found_with_workaround=bool(found))
    return box
