"""A pasted benchmark_app command, as our settings."""

import re
from dataclasses import dataclass

from ovdiag.errors import BadInputError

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
    ("i", "paths_to_input"): "input",
    ("infer_precision",): "precision",
    ("cdir", "cache_dir"): "cache-dir",
    ("max_irate", "maximum_inference_rate"): "rate",
    ("t", "time"): "seconds",
    ("niter", "number_iterations"): "iterations",
    ("inference_only",): "inference-only",
    ("use_device_mem",): "device-memory",
}
_KEY_BY_FLAG = {flag: key for flags, key in _KEYS.items() for flag in flags}
_SWITCHES = ("inference-only", "device-memory")
# Word processors and chats swap quotes, dashes and spaces for prettier ones.
_PLAIN = str.maketrans("\u201c\u201d\u2018\u2019\u00a0", "\"\"'' ")
_PIECE = re.compile(r""""[^"]*"|'[^']*'|\\[ \[\]()]|[^\s]""")


@dataclass(frozen=True)
class Pasted:
    options: list[tuple[str, str]]
    seconds: str | None
    iterations: str | None
    not_honoured: list[str]

    @property
    def remark(self) -> str:
        """Empty if the run is the same in every way that we know."""
        parts = [f"Ignored: {', '.join(self.not_honoured)}."] * bool(self.not_honoured)
        if "input-type" not in dict(self.options):
            parts.append(
                "Without -ip, benchmark_app gives image models u8 inputs. ovdiag does not."
            )
        return " ".join(parts)


def parse_benchmark_app(command: str) -> Pasted:
    given: dict[str, str] = {}
    inputs, not_honoured = [], []
    for flag, values in _flags(_words(command)):
        key = _KEY_BY_FLAG.get(flag.lstrip("-"))
        if key is None or (key in ("streams", "precision") and ":" in "".join(values)):
            not_honoured.append(" ".join([flag, *values]))
        elif not values and key not in _SWITCHES:
            raise BadInputError(f"{flag} in the command has no value.")
        elif key == "input":
            inputs += [("input", value) for value in values]
        else:
            given[key] = " ".join(values).lower() if key in _SWITCHES else " ".join(values)
    if not given and not inputs:
        raise BadInputError("there is no benchmark_app flag in it, such as -m model.xml.")
    seconds, iterations = given.pop("seconds", None), given.pop("iterations", None)
    return Pasted([*_with_defaults(given).items(), *inputs], seconds, iterations, not_honoured)


def _with_defaults(given: dict[str, str]) -> dict[str, str]:
    """benchmark_app's defaults are not OpenVINO's. It fills a static model's inputs only once."""
    once = given.pop("inference-only", "false" if "data-shape" in given else "true")
    on_device = given.pop("device-memory", None) is not None
    feed = "device" if on_device else "copy" if once in ("false", "no", "0") else "none"
    mode = given.get("mode", "sync" if given.get("hint", "").lower() == "latency" else "async")
    if given.get("rate") == "0":
        del given["rate"]
    return {"device": "CPU", "mode": mode, "feed": feed} | given


def _words(command: str) -> list[str]:
    """As sh, cmd and PowerShell would split it. A backslash in a Windows path is kept."""
    text = re.sub(r"[\\^`][ \t]*\r?\n", " ", command.translate(_PLAIN))
    windows = bool(re.search(r"(?i)\.exe\b|\b[a-z]:\\|\.\\", text))
    words, end = [], -1
    for piece in _PIECE.finditer(text):
        part = piece[0]
        if len(part) > 1 and part[0] in "'\"":
            part = part[1:-1]
        elif len(part) > 1 and not windows:
            part = part[1:]
        if piece.start() != end:
            words.append("")
        words[-1] += part.rstrip(" ") if windows and piece[0] == "\\ " else part
        end = -1 if windows and piece[0] == "\\ " else piece.end()
    stop = next(
        (i for i, word in enumerate(words) if re.match(r"\||\d?>|&&", word) and i > 1), None
    )
    return words[:stop]


def _flags(words: list[str]) -> list[tuple[str, list[str]]]:
    """What comes before the program's name, such as a prompt or `python -m`, is skipped."""
    start = next((i for i, w in enumerate(words) if re.search(r"benchmark(_app|\.)", w)), -1)
    flags: list[tuple[str, list[str]]] = []
    for word in words[start + 1 :]:
        plain = re.sub(r"^[\u2013\u2014]", "-", word)
        if re.match(r"--?[A-Za-z]", plain):
            flag, equals, value = plain.partition("=")
            flags.append((flag, [value] * bool(equals)))
        elif flags:
            flags[-1][1].append(word)
    return flags
