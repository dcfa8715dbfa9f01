"""What `ovdiag doctor` is asked."""

from dataclasses import dataclass
from pathlib import Path

from ovdiag.features.doctor.job import DoctorJob
from ovdiag.features.request import Request, check_writable, flag
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.settings.parsing import parse_path, parse_switch


def _parse_path(text: str) -> Path:
    return Path(parse_path(text))


@dataclass(frozen=True, kw_only=True)
class DoctorRequest(Request):
    takes_model = takes_settings = False

    root: Path | None = flag(_parse_path, "DIR", "read a copy of another box's files, or a capture")
    capture: Path | None = flag(_parse_path, "FILE", "save the files that were read, as a .tar.gz")
    in_process: bool = flag(parse_switch, None, "start no child process", False)

    def job(self, machine: Machine | None = None) -> DoctorJob:
        if self.capture:
            check_writable("capture", self.capture)
        return DoctorJob(Settings(in_process=self.in_process), self.root, self.capture)

    def files(self) -> list[Path]:
        return [path for path in (self.root, self.capture) if path]

    def remark(self, report: Report) -> str:
        if self.capture is None:
            return ""
        return f"Saved {self.capture}. Read it with: ovdiag doctor --root {self.capture.name}"
