"""A pasted benchmark_app command, as our settings."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from ovdiag.errors import BadInputError
from ovdiag.settings import NO_AUTO_BATCH, OPTIMAL
from ovdiag.settings.devices import device_kind
from ovdiag.settings.parsing import parse_device, parse_path
from ovdiag.settings.pasted_text import find_command
from ovdiag.settings.tuning import only_tunes

_KEYS = {
    ("m", "path_to_model"): "model",
    ("d", "target_device"): "device",
    ("hint", "perf_hint"): "hint",
    ("api", "api_type"): "mode",
    ("nireq", "number_infer_requests"): "requests",
    ("nstreams", "number_streams"): "streams",
    ("nthreads", "number_threads"): "threads",
    ("b", "batch_size"): "batch",
    ("shape",): "shape",
    ("data_shape",): "data-shape",
    ("layout",): "layout",
    ("ip", "input_precision"): "input-type",
    ("iop", "input_output_precision"): "named-types",
    ("i", "paths_to_input"): "input",
    ("infer_precision",): "precision",
    ("cdir", "cache_dir"): "cache-dir",
    ("max_irate", "maximum_inference_rate"): "rate",
    ("t", "time"): "seconds",
    ("niter", "number_iterations"): "iterations",
    ("inference_only",): "inference-only",
    ("use_device_mem",): "device-memory",
    ("pc", "perf_counts"): "counters",
    ("pin", "infer_threads_pinning"): "pinning",
    ("load_config",): "config",
}
_KEY_BY_FLAG = {flag: key for flags, key in _KEYS.items() for flag in flags}
_SWITCHES = ("inference-only", "device-memory", "counters")
_PATHS = ("model", "cache-dir", "config", "input")
_ON, _OFF = ("yes", "true", "t", "y", "1"), ("no", "false", "f", "n", "0")
_MOST_CONFIG_BYTES = 2**16
_UNKNOWN_VALUE = re.compile(r"\$[\w{(@*]|%[%\w]\w*|\{[\w.]+\}")


@dataclass(frozen=True)
class Pasted:
    options: list[tuple[str, str]]
    seconds: str | None
    iterations: str | None
    not_honoured: list[str]
    # What it reads beside the model and its inputs.
    files: tuple[str, ...] = ()

    @property
    def remark(self) -> str:
        """Empty if the run is the same in every way that we know."""
        parts = [f"Ignored: {', '.join(self.not_honoured)}."] if self.not_honoured else []
        if any(text.lstrip("-").startswith("extensions") for text in self.not_honoured):
            parts.append("A pasted command loads no library. Name it in the extension setting.")
        if "input-type" not in dict(self.options):
            parts.append(
                "Without -ip, benchmark_app gives image models u8 inputs. ovdiag does not."
            )
        return " ".join(parts)


def parse_benchmark_app(text: str) -> Pasted:
    command = find_command(text)
    reading = _Reading(command.folder, [*command.wrappers])
    for flag, values in _flags(command.words):
        reading.take(flag, values)
    if not reading.given and not reading.inputs:
        raise BadInputError("there is no benchmark_app flag in it, such as -m model.xml.")
    return reading.pasted()


class _Reading:
    def __init__(self, folder: str, ignored: list[str]) -> None:
        self.given: dict[str, str] = {}
        self.inputs: list[str] = []
        self._folder, self._ignored = folder, ignored
        self._properties: dict[str, str] = {}
        self._as_typed: dict[str, str] = {}

    def take(self, flag: str, values: list[str]) -> None:
        key = _key_of(flag.lstrip("-"))
        _refuse_unknown_values([] if key == "input" else values[key in _PATHS :])
        if key is None:
            self._ignored.append(" ".join([flag, *values]))
            return
        if key in _SWITCHES and not (values and values[0].lower() in (*_ON, *_OFF)):
            values = ["yes", *values]
        if not values:
            raise BadInputError(f"{flag} in the command has no value.")
        if key == "input":
            self.inputs += [self._placed(value) for value in values]
            return
        length = _words_of_value(values, key in _PATHS)
        value, rest = " ".join(values[:length]), " ".join(values[length:])
        value = _without_full_stop(value.rstrip(",")) if rest else value.rstrip(",")
        if rest:
            self._ignored.append(f"'{rest}'")
        self.given[key] = self._placed(value) if key in _PATHS else value
        self._as_typed[key] = f"{flag} {value}"

    def pasted(self) -> Pasted:
        """benchmark_app's defaults are not OpenVINO's."""
        given = self.given
        device = parse_device(given.setdefault("device", "CPU")) or "CPU"
        given.setdefault("mode", "sync" if given.get("hint", "").lower() == "latency" else "async")
        files = tuple(parse_path(path) for key, path in given.items() if key == "config")
        self._read_config(device)
        self._read_tuning(device)
        self._read_batch(device)
        # It fills a static model's inputs only once.
        once = self._switch("inference-only", "data-shape" not in given)
        given["feed"] = "device" if self._switch("device-memory") else "none" if once else "copy"
        if types := [given.pop(key) for key in ("input-type", "named-types") if key in given]:
            given["input-type"] = ",".join(types)
        if given.get("iterations") == "0":
            self._ignore("iterations")
        seconds, iterations = given.pop("seconds", None), given.pop("iterations", None)
        options = [*given.items(), *(("input", each) for each in self.inputs)]
        options += [("property", f"{key}={value}") for key, value in self._properties.items()]
        return Pasted(options, seconds, iterations, self._ignored, files)

    def _placed(self, path: str) -> str:
        """A folder that this box lacks is taken to be the current one."""
        has_folder = os.path.isdir(self._folder)  # noqa: PTH112  (Path's can raise)
        is_plain = ":" not in path[2:] and not path.startswith("~")
        if not re.match(r"\w:|\\\\", path):
            # A relative path from Windows means the same here.
            path = path.replace("\\", os.sep)
        return str(Path(self._folder, path)) if has_folder and is_plain else path

    def _ignore(self, key: str) -> None:
        del self.given[key]
        self._ignored.append(self._as_typed[key])

    def _switch(self, key: str, default: bool = False) -> bool:
        return self.given.pop(key).lower() in _ON if key in self.given else default

    def _read_tuning(self, device: str) -> None:
        given = self.given
        for key in ("streams", "precision"):
            if ":" in given.get(key, ""):
                self._choose_for(device, key)
        for key in ("threads", "rate", "requests", "streams"):
            if re.fullmatch(r"0+(\.0*)?", given.get(key, "")):
                del given[key]
        if re.fullmatch(r"-1|\w*AUTO", given.get("streams", "").upper()):
            del given["streams"]
            self._properties["NUM_STREAMS"] = "AUTO"
        if self._switch("counters"):
            self._properties["PERF_COUNT"] = "YES"
        if device == "CPU" and given.get("pinning", "").upper() in ("YES", "NO"):
            self._properties["ENABLE_CPU_PINNING"] = given.pop("pinning").upper()
        elif "pinning" in given:
            self._ignore("pinning")
        if given["mode"] == "async" and given.get("hint", "").lower() in ("latency", "none"):
            # That may be a single request, where ovdiag would take two.
            given.setdefault("requests", OPTIMAL)

    def _choose_for(self, device: str, key: str) -> None:
        """`CPU:f32,GPU:f16`. A setting has one value, so the devices in use must agree."""
        pairs = (entry.rpartition(":") for entry in self.given[key].replace(" ", "").split(","))
        by_device = {name.upper(): value for name, _, value in pairs}
        used = (device.partition(":")[2] or device).split(",")
        values = {by_device.get(name) for name in used}
        if len(values) == 1 and (value := values.pop()):
            self.given[key] = value
        else:
            self._ignore(key)

    def _read_batch(self, device: str) -> None:
        given = self.given
        if "batch" not in given:
            return
        if device != "CPU":
            self._properties |= NO_AUTO_BATCH
        if "data-shape" in given or given["batch"] == "0":
            # As in benchmark_app, the data's shape then holds the batch.
            del given["batch"]
        elif not given["batch"].isdecimal():
            self._ignore("batch")

    def _read_config(self, device: str) -> None:
        """Flags win over the file. Properties that could load or write something are left out."""
        if "config" not in self.given:
            return
        stated = _config_in(self.given["config"], device)
        if stated is None:
            self._as_typed["config"] += " (it cannot be read)"
            self._ignore("config")
            return
        del self.given["config"]
        as_setting = {
            "PERFORMANCE_HINT": "hint",
            "NUM_STREAMS": "streams",
            "INFERENCE_NUM_THREADS": "threads",
            "INFERENCE_PRECISION_HINT": "precision",
        }
        for key, value in stated.items():
            if key in as_setting:
                self.given.setdefault(as_setting[key], value)
            elif only_tunes(key, value):
                self._properties[key] = value
            else:
                self._ignored.append(f"{key} in its configuration")


def _key_of(flag: str) -> str | None:
    """benchmark_app takes the beginning of a long flag for the whole."""
    begun = {key for name, key in _KEY_BY_FLAG.items() if name.startswith(flag)}
    return _KEY_BY_FLAG.get(flag, begun.pop() if len(begun) == 1 and len(flag) > 3 else None)


def _refuse_unknown_values(words: list[str]) -> None:
    """They may stand for any flag or device, so running without them would mislead."""
    for word in filter(_UNKNOWN_VALUE.search, words):
        raise BadInputError(f"{word} has no single value in it. Write the value in its place.")


def _config_in(path: str, device: str) -> dict[str, str] | None:
    file = Path(path)
    try:
        if not file.is_file() or file.stat().st_size > _MOST_CONFIG_BYTES:
            return None
        by_device = json.loads(file.read_bytes())
        own = by_device.get(device) or by_device.get(device_kind(device)) or {}
        words = {"True": "YES", "False": "NO"}
        return {key: words.get(str(value), str(value)) for key, value in own.items()}
    except (OSError, ValueError, AttributeError, RecursionError):
        return None


def _words_of_value(words: list[str], is_path: bool) -> int:
    """People leave the quotes off `[1, 3]` and `my model.xml`, and write on after a command."""
    if is_path:
        return next((n for n, word in enumerate(words, 1) if re.search(r"\.\w{2,9}$", word)), 1)
    for length in range(1, len(words)):
        text = " ".join(words[:length])
        is_open = text.count("[") > text.count("]") or text.endswith(":")
        is_listed = (text.endswith(",") and not words[length].islower()) or "[" in words[length]
        if not (is_open or is_listed):
            return length
    return len(words)


def _flags(words: list[str]) -> list[tuple[str, list[str]]]:
    flags: list[tuple[str, list[str]]] = []
    for word in [*words[:-1], *map(_without_full_stop, words[-1:])]:
        plain = re.sub(r"^[\u2013\u2014]", "-", word)
        if re.match(r"--?[A-Za-z]", plain):
            flag, equals, value = plain.partition("=")
            flags.append((flag, [value] if equals else []))
        elif flags:
            flags[-1][1].append(word)
        else:
            _refuse_unknown_values([word])
    return flags


def _without_full_stop(word: str) -> str:
    """And without the bracket that closes a remark. `..` and `1..` keep their dots."""
    word = re.sub(r"(?<=[\w\])])[.!?]$", "", word)
    return word.removesuffix(")") if word.count(")") > word.count("(") else word
