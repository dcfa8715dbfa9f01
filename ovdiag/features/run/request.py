"""What `ovdiag run` is asked."""

from dataclasses import dataclass

from ovdiag.errors import BadInputError
from ovdiag.features.request import Request, flag
from ovdiag.features.run.job import RunJob
from ovdiag.records.machine import Machine
from ovdiag.settings.parsing import parse_count, parse_seconds

_USUAL_S = 10.0


@dataclass(frozen=True, kw_only=True)
class RunRequest(Request):
    seconds: float | None = flag(
        parse_seconds, "S", f"time to measure, after warm-up (default {_USUAL_S:g})"
    )
    iterations: int | None = flag(parse_count, "N", "calls to measure instead")

    def job(self, machine: Machine | None = None) -> RunJob:
        seconds, iterations = self.seconds, self.iterations
        if seconds and iterations:
            raise BadInputError("Give seconds or iterations, not both.")
        if self.pasted and not (seconds or iterations):
            seconds = parse_seconds(self.pasted.seconds) if self.pasted.seconds else None
            iterations = parse_count(self.pasted.iterations) if self.pasted.iterations else None
        length_s = None if iterations else seconds or _USUAL_S
        return RunJob(self.settings, length_s, iterations, machine)
