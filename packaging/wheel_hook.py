"""Lets hatchling build the probe."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ProbeHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        runpy.run_path(str(Path(self.root, "packaging/build_probe.py")), run_name="__main__")
        build_data["artifacts"].append("/resources/probe/")
