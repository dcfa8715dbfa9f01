"""A Core that knows the model's own operations."""

import importlib
import sys
from pathlib import Path
from typing import Any

import openvino as ov

from ovdiag.engine.failures import failing_as
from ovdiag.errors import BadInputError
from ovdiag.settings import Settings


def new_core(settings: Settings) -> Any:
    name = settings.extension
    if not name:
        return ov.Core()
    with failing_as(f"The extension {Path(name).name} does not load", BadInputError):
        if name.isidentifier():
            _import(name)
            return ov.Core()
        if not Path(name).is_file():
            raise BadInputError(f"There is no extension library {name}.")
        core = ov.Core()
        core.add_extension(name)
        return core


def _import(package: str) -> None:
    """Such a package adds its operations to each Core that is made after it."""
    try:
        importlib.import_module(package)
    except ModuleNotFoundError as error:
        raise BadInputError(
            f"The extension needs {error.name}, which {sys.executable} lacks. Install it, choose "
            "another Python that has it, or give the path of the extension's library."
        ) from error
