"""What `ovdiag matrix` is asked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ovdiag.features.matrix.job import DEFAULT_ITERATIONS, DEFAULT_ROUNDS, MatrixJob
from ovdiag.features.request import Request, flag
from ovdiag.records.machine import Machine
from ovdiag.runner.input_files import input_files
from ovdiag.runner.model_files import expand_folders
from ovdiag.settings.parsing import parse_count, parse_devices, parse_model


@dataclass(frozen=True, kw_only=True)
class MatrixRequest(Request):
    takes_model = False

    models: Sequence[str] = flag(
        parse_model,
        "MODEL",
        "models, or folders of them",
        is_list=True,
        is_positional=True,
        words="+",
    )
    devices: Sequence[str] = flag(parse_devices, "CPU,GPU", "default: every device", ())
    rounds: int = flag(
        parse_count, "N", f"times to reload each model (default {DEFAULT_ROUNDS})", DEFAULT_ROUNDS
    )
    iterations: int = flag(
        parse_count,
        "N",
        f"calls to time in each round (default {DEFAULT_ITERATIONS})",
        DEFAULT_ITERATIONS,
    )

    def job(self, machine: Machine | None = None) -> MatrixJob:
        return MatrixJob(
            self.settings, self.models, self.devices, self.rounds, self.iterations, machine
        )

    def files(self) -> list[Path]:
        models = expand_folders(list(self.models))
        return input_files(replace(self.settings, model=model) for model in models)
