"""Takes out of a report whatever should not be posted."""

import contextlib
import dataclasses
import functools
import getpass
import re
import socket
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from ovdiag.records.report import Report
from ovdiag.records.run import Run, Summary
from ovdiag.settings import Settings, further_settings
from ovdiag.settings.inputs import split_entry
from ovdiag.settings.sources import CLIP, is_live, is_stream, source_name
from ovdiag.wording.captions import python_name

T = TypeVar("T")
# Names that identify nobody, and that blanking would turn our own sentences into nonsense.
_COMMON_NAMES = frozenset({
    "root", "user", "admin", "administrator", "guest", "test", "runner", "nobody", "ubuntu",
    "debian", "linux", "localhost", "intel", "nvidia", "openvino", "ovdiag", "python", "model",
    "cache", "device", "host", "box", "edge", "camera", "cpu", "gpu",
})  # fmt: skip
_SHORTEST_NAME = 3
# Fields that hold our own keywords, or only figures.
_UNTOUCHED = frozenset({
    "samples", "series", "figures", "feed", "mode", "hint", "precision", "id", "status",
    "metric", "kind", "tone", "check", "goal", "unit", "type", "capabilities", "created", "access",
    "openvino", "ovdiag", "picture", "pipeline", "prepare", "decode", "plugins",
})  # fmt: skip
_IS = r"['\"]?\s*[=:]\s*['\"]?"
_MODEL_FILE = "onnx|pdmodel|tflite|pb|bin|xml|blob"
_PART = r"[^\\/\s'\":;,]+"
_PATTERNS = (
    # A camera's address says where it hangs, and its path may be a key.
    (re.compile(r"(?i)\brtsp://\S*[^\s.,:;)]"), "rtsp://camera"),
    (re.compile(r"(?<=://)[^/\s]*@"), ""),
    (re.compile(rf"(?i)(pass(?:word|wd)?|pwd|token|secret)({_IS})[^\s&'\",]+"), r"\1\2…"),
    (re.compile(r"(?i)(serial(?:[ _]?(?:number|no))?|\bs/n)(\s*[=:]\s*)[\w-]+"), r"\1\2…"),
    (re.compile(r"(?i)\b[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b"), "…"),
    (re.compile(r"(?i)\b[a-z]:[\\/]+Users[\\/]+(?:[^\\/\n'\"]+(?=[\\/])|" + _PART + ")"), "~"),
    (re.compile(r"(?<![\w.~])(?:(?:/var)?/home|/Users)/" + _PART), "~"),
    (re.compile(r"(/home/|(?<![\w.~])(?:/run)?/media/)" + _PART), r"\1user"),
)  # fmt: skip
_SECRET_KEY = re.compile(r"(?i)pass|token|secret|serial|uuid|luid")


class Redactor:
    """Blanks who and where. Given reports, it also hides their model, input and layer names."""

    def __init__(self, hiding_names_of: Iterable[Report] = ()) -> None:
        reports = list(hiding_names_of)
        self._hides_names = bool(reports)
        self._exact = _name_substitutes(reports)
        self._patterns = [*_name_patterns(reports), *_identity_patterns()]
        self.text: Callable[[str], str] = functools.lru_cache(4096)(self._redact)

    def record(self, value: T) -> T:
        redacted: T = self._walk(value)
        return redacted

    def _redact(self, text: str) -> str:
        if text in self._exact:
            return self._exact[text]
        for pattern, replacement in self._patterns:
            text = pattern.sub(replacement, text)
        return text

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, tuple):
            return tuple(map(self._walk, value))
        if isinstance(value, dict):
            return {
                key: "…" if isinstance(item, str) and _SECRET_KEY.search(key) else self._walk(item)
                for key, item in value.items()
            }
        if not dataclasses.is_dataclass(value) or isinstance(value, type | Summary):
            return value
        if isinstance(value, Settings) and is_stream(value.source or ""):
            value = dataclasses.replace(value, source="rtsp://camera")
        if isinstance(value, Run) and self._hides_names:
            # The runtime's own words may name any layer.
            in_matrix = value.trial and " on " in value.label
            value = dataclasses.replace(value, log=None, label="" if in_matrix else value.label)
        fields = {k: self._walk(item) for k, item in vars(value).items() if k not in _UNTOUCHED}
        return dataclasses.replace(value, **fields)


def _identity_patterns() -> Iterator[tuple[re.Pattern[str], str]]:
    with contextlib.suppress(RuntimeError):
        if len(home := str(Path.home())) > 1:
            spelled = r"[\\/]+".join(map(re.escape, re.split(r"[\\/]", home)))
            yield re.compile(rf"(?<![\w.~]){spelled}(?![\w.-]*\w)"), "~"
    yield from _PATTERNS
    host = socket.gethostname()
    names = {host: "host", host.partition(".")[0]: "host"}
    with contextlib.suppress(KeyError, OSError):
        names[getpass.getuser()] = "user"
    for name, stand_in in names.items():
        if len(name) >= _SHORTEST_NAME and name.lower() not in _COMMON_NAMES:
            yield _word(name), stand_in


def _word(name: str) -> re.Pattern[str]:
    """Underscores and digits end a word here, as they do in file names."""
    return re.compile(rf"(?<![a-z]){re.escape(name)}(?![a-z])", re.IGNORECASE)


def _all_settings(reports: list[Report]) -> list[Settings]:
    settings = [run.settings for report in reports for run in report.runs]
    return settings + [report.diagnosis.settings for report in reports if report.diagnosis]


def _own_models(reports: list[Report]) -> dict[str, str]:
    settings = [one for each in _all_settings(reports) for one in (each, *further_settings(each))]
    paths = dict.fromkeys(each.model for each in settings if each.model and not each.is_builtin)
    return {
        path: f"model{index or ''}{''.join(re.findall(r'[.][A-Za-z]+$', path))}"
        for index, path in enumerate(paths)
    }


def _input_names(reports: list[Report]) -> dict[str, str]:
    models = (run.model for report in reports for run in report.runs if run.model)
    names = dict.fromkeys(port.name for model in models for port in model.inputs)
    # A model that did not load is known only by what was asked of it.
    for each in _all_settings(reports):
        texts = (each.shape, each.data_shape, each.layout, each.input_type)
        names |= dict.fromkeys(re.findall(r"([^\s,\[\]]+)\[", ",".join(filter(None, texts))))
        names |= dict.fromkeys(split_entry(entry)[0] for entry in each.inputs)
    return {name: f"input{index}" for index, name in enumerate(names)}


def _layer_names(reports: list[Report]) -> dict[str, str]:
    layers = (layer for r in reports if r.diagnosis for layer in r.diagnosis.layers)
    return {layer.name: f"layer{index}" for index, layer in enumerate(layers)}


def _workload_names(reports: list[Report]) -> dict[str, str]:
    """Videos, Python environments and watched programs. Longer names first."""
    sources = [each.source for each in _all_settings(reports) if each.source]
    files = [source for source in sources if source != CLIP and not is_live(source)]
    names = dict.fromkeys([*files, *map(source_name, files)], "video")
    pythons = [each.python for each in _all_settings(reports) if each.python]
    for index, path in enumerate(dict.fromkeys(pythons), 1):
        names |= dict.fromkeys([path, python_name(path)], f"environment{index}")
    watched = (run.program for report in reports for run in report.runs if run.program)
    return names | {program.name: "program" for program in watched}


def _name_substitutes(reports: list[Report]) -> dict[str, str]:
    cells = dict.fromkeys(cell.model for report in reports for cell in report.matrix)
    found = {name: f"model{i}" for i, name in enumerate(cells) if not Settings(name).is_builtin}
    found |= _layer_names(reports) | _input_names(reports) | _own_models(reports)
    return {name: stand_in for name, stand_in in found.items() if name}


def _name_patterns(reports: list[Report]) -> Iterator[tuple[re.Pattern[str], str]]:
    if not reports:
        return
    # What follows the colon is the runtime's own text.
    yield (
        re.compile(r"((?:failed|does not compile for \S+|cannot (?:read|take) [^:]+)): .*"),
        r"\1.",
    )
    yield re.compile(r"(layers is ).+?( \(\w+\), with)"), r"\1layer0\2"
    yield re.compile(r" (?:Its inputs are:|The nearest name there is) .*"), ""
    for name, stand_in in _workload_names(reports).items():
        yield re.compile(rf"(?<!\w){re.escape(name)}(?!\w)"), stand_in
    yield re.compile(r"(damaged pictures), such as .*"), r"\1."
    for path, stand_in in _own_models(reports).items():
        name = re.split(r"[\\/]", path.rstrip("\\/"))[-1]
        stem = name.rpartition(".")[0] or name
        yield re.compile(re.escape(path)), stand_in
        if stem:
            suffix = r"(?=\.[A-Za-z]{2,9}\b)" if stem != name else r"(?!\w)"
            yield re.compile(rf"(?<!\w){re.escape(stem)}{suffix}"), stand_in.partition(".")[0]
    # A model that was given as a folder is known to errors and snippets by its file.
    yield re.compile(rf"(?<![^\s'\"])(?!model\d*\.)[^\s'\"/\\]+(\.(?:{_MODEL_FILE}))\b"), r"model\1"
    for file in {run.model.file for report in reports for run in report.runs if run.model} - {""}:
        yield re.compile(rf"(?<![^/'\"]){re.escape(file)}(?![^\s'\"])"), f"model{Path(file).suffix}"
    for name, stand_in in _input_names(reports).items():
        if word := re.escape(name):
            places = rf"(?<!\w){word}(?=[\[=])|(?<=length of ){word}$|(?<='){word}(?=')"
            yield (
                re.compile(places),
                stand_in,
            )


def safe_to_post(report: Report, hide_names: bool = False) -> Report:
    return Redactor([report] if hide_names else []).record(report)
