"""What `ovdiag doctor` is asked."""

from dataclasses import dataclass
from pathlib import Path

from ovdiag.errors import BadInputError
from ovdiag.features.doctor.job import DoctorJob
from ovdiag.features.request import Request, check_writable, flag
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report
from ovdiag.runner.input_files import input_files
from ovdiag.settings import Settings
from ovdiag.settings.parsing import parse_path, parse_source, parse_switch


def _parse_path(text: str) -> Path:
    return Path(parse_path(text))


@dataclass(frozen=True, kw_only=True)
class DoctorRequest(Request):
    takes_model = takes_settings = False

    root: Path | None = flag(_parse_path, "DIR", "read a copy of another box's files, or a capture")
    capture: Path | None = flag(_parse_path, "FILE", "save the files that were read, as a .tar.gz")
    source: str | None = flag(parse_source, "VIDEO", "also try to decode this video on the GPU")
    in_process: bool = flag(parse_switch, None, "start no child process", False)

    def job(self, machine: Machine | None = None) -> DoctorJob:
        if self.capture:
            check_writable("capture", self.capture)
        if self.source and (self.root or self.in_process):
            raise BadInputError("A video is tried only on this box, in a process of its own.")
        settings = Settings(in_process=self.in_process, source=self.source)
        return DoctorJob(settings, self.root, self.capture)

    def files(self) -> list[Path]:
        video = input_files([Settings(source=self.source)])
        return [*video, *(path for path in (self.root, self.capture) if path)]

    def remark(self, report: Report) -> str:
        if self.capture is None:
            return ""
        return f"Saved {self.capture}. Read it with: ovdiag doctor --root {self.capture.name}"
