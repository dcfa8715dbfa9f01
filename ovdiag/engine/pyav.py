"""PyAV, which is optional and costs memory, so it is imported on first use."""

import importlib.util
import os
import sys
from typing import Any

from ovdiag.errors import BadInputError

# From here on, a frame can be converted on one thread.
_OLDEST_PYAV = 17


def pyav() -> Any:
    try:
        if "av" not in sys.modules and not importlib.util.find_spec("av"):
            _borrow_ours()
        import av
    except ImportError as error:
        raise BadInputError(
            f"Video and pictures need PyAV, which {sys.executable} lacks: pip install av.",
            str(error),
        ) from error
    if int(av.__version__.partition(".")[0]) < _OLDEST_PYAV:
        raise BadInputError(
            f"Video and pictures need PyAV {_OLDEST_PYAV} or later, and {sys.executable} has "
            f"{av.__version__}: pip install --upgrade av."
        )
    return av


def _borrow_ours() -> None:
    """Under a customer's Python. Only this package is taken, never its neighbours."""
    origin = os.environ.get("OVDIAG_PYAV")
    spec = importlib.util.spec_from_file_location("av", origin) if origin else None
    if spec and spec.loader and sys.version_info >= (3, 11):
        sys.modules["av"] = package = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(package)
