"""Which Python runs an engine: ours, or the customer's with their OpenVINO."""

import importlib.util
import sys
from pathlib import Path

from ovdiag.errors import BadInputError

_IN_AN_ENVIRONMENT = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe", "python3")


def command(python: str | None) -> list[str]:
    if python is None:
        # A bundle's Python ignores the box's packages and writes nothing into the bundle.
        flags = (["-I"] if sys.flags.isolated else []) + (
            ["-B"] if sys.flags.dont_write_bytecode else []
        )
        return [sys.executable, *flags]
    # Theirs is not isolated: OpenVINO's setupvars.sh works through PYTHONPATH.
    return [str(locate(python)), "-B"]


def locate(python: str) -> Path:
    place = Path(python)
    try:
        candidates = [place / name for name in _IN_AN_ENVIRONMENT] if place.is_dir() else [place]
        found = next((path for path in candidates if path.is_file()), None)
    except OSError as error:
        raise BadInputError(f"{python} cannot be read: {error.strerror}.") from error
    if found is None:
        raise BadInputError(f"There is no Python at {python}.")
    return found


def loans(python: str | None) -> dict[str, str]:
    """Tells their Python where our PyAV lies. It is built for every Python from 3.11 on."""
    spec = importlib.util.find_spec("av") if python else None
    return {"OVDIAG_PYAV": spec.origin} if spec and spec.origin else {}
