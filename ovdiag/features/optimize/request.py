"""What `ovdiag optimize` is asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ovdiag.features.optimize.job import OptimizeJob
from ovdiag.features.optimize.saving import files_of_saved, target_for
from ovdiag.features.request import Request, flag
from ovdiag.records.machine import Machine
from ovdiag.records.optimization import OPTION_IDS, Optimization
from ovdiag.records.report import Report
from ovdiag.settings.parsing import parse_choices, parse_rate, parse_seconds, parse_switch


@dataclass(frozen=True, kw_only=True)
class OptimizeRequest(Request):
    target_fps: float | None = flag(
        parse_rate, "F", "find the least harmful plan that reaches this"
    )
    only: Sequence[str] | None = flag(
        str,
        "ID,ID",
        "try only these, and use those that are faster even if they change the answers: "
        + ", ".join(OPTION_IDS),
        is_list=True,
    )
    budget: float | None = flag(
        parse_seconds, "S", "stop trying changes after this time (default: try them all)"
    )
    save_model: str | None = flag(
        str,
        "FILE",
        "write the plan's model as IR, with code to use it; a folder for a language model",
    )
    accuracy_control: bool = flag(
        parse_switch,
        None,
        "also try INT8 with some layers left in floating point, which takes minutes",
        False,
    )

    def job(self, machine: Machine | None = None, diagnosed: Report | None = None) -> OptimizeJob:
        """Returns the job. It does not time again what `diagnosed` has timed."""
        only = () if self.only is None else parse_choices(self.only, OPTION_IDS, "option")
        asked = Optimization(
            self.settings, self.target_fps, tuple(only), controls_accuracy=self.accuracy_control
        )
        return OptimizeJob(asked, self.budget, self.save_model, machine, diagnosed)

    def files(self) -> list[Path]:
        if self.save_model is None:
            return super().files()
        return [*super().files(), *files_of_saved(target_for(self.save_model, self.settings))]
