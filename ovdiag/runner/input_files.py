"""The user's files that a measurement reads, so that no output is written over one."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ovdiag.errors import BadInputError
from ovdiag.runner.model_files import files_of, locate_model
from ovdiag.settings import Settings, further_settings
from ovdiag.settings.inputs import FILE_SUFFIXES, is_rule, split_entry


def input_files(measured: Iterable[Settings]) -> list[Path]:
    found = []
    for settings in measured:
        for each in (settings, *further_settings(settings)):
            if each.model and not each.is_builtin:
                found.append(Path(each.model))
                # A model that cannot be found is refused later, with the reason.
                with suppress(BadInputError):
                    model = locate_model(each.model)
                    found += [*files_of(model), model.with_name("metadata.yaml")]
        # A property may name a file, such as a device's configuration.
        named = (settings.python, settings.extension, *settings.properties.values())
        for path in [
            *data_paths(settings),
            *map(Path, filter(os.path.exists, filter(None, named))),
        ]:
            found += _pictures_and_arrays(path) if os.path.isdir(path) else [path]  # noqa: PTH112
    return found


def data_paths(settings: Settings) -> list[Path]:
    values = (split_entry(entry)[1] for entry in settings.inputs)
    return [Path(text) for text in (*values, settings.source) if text and not is_rule(text)]


def _pictures_and_arrays(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if path.suffix.lower() in FILE_SUFFIXES]


def same_file(target: Path, others: Iterable[Path]) -> Path | None:
    """Returns the one that is the target under another name: a link, or another spelling."""

    def identity(path: Path) -> object:
        try:
            status = path.stat()
        except (OSError, ValueError):
            return os.path.realpath(path)
        return status.st_dev, status.st_ino

    wanted = identity(target)
    return next((other for other in others if identity(other) == wanted), None)
