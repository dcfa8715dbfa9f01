"""OpenVINO's exceptions as sentences, without C++ source paths."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from ovdiag.errors import GPU_FAULT, NO_MEMORY, CancelledError, MeasureError, OvdiagError

_SOURCE_PLACE = re.compile(
    r"(Exception from|Check '.*?' failed at) \S+:\d+:?|\S+\.(cpp|hpp|h|cc):\d+:?", re.DOTALL
)
_OUT_OF_MEMORY = re.compile(
    r"bad_alloc|bad allocation|Failed to allocate|Cannot allocate|Exceeded max size of memory"
    r"|CL_OUT_OF_HOST_MEMORY|CL_MEM_OBJECT_ALLOCATION_FAILURE"
)
_GPU_FAULT = re.compile(r"CL_OUT_OF_RESOURCES|CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST")
_UNSUPPORTED = re.compile(
    r"(?:No translator found for|No conversion rule found for operations?:|No creator found for"
    r"|Cannot create) ([\w.:-]+(?:, [\w.:-]+)*)(?: node| layer|\s*$)",
    re.MULTILINE,
)
_EXTERNAL_DATA = re.compile(r"externally stored data in file \((.+?), offset")
_OF_TOKENIZERS = re.compile(r"Token|String|Regex|Ragged|Vocab|Sentencepiece|CaseFold|Chars|Bytes")
_PLAINLY = {
    r"mmap length is greater|EOF: reading array|No data left in file": (
        "it is cut short. Copy it again."
    ),
    r"Python objects in dtype|Object arrays cannot|pickled": (
        "it holds Python objects, and no plain array of numbers."
    ),
}
_LONGEST_CHARS = 300


def explain(error: BaseException) -> str:
    if _lacks_memory(error):
        return "there is not enough memory. Try a smaller batch, shape or number of requests."
    if fault := _GPU_FAULT.search(str(error)):
        return (
            f"the GPU gave up ({fault[0]}). It hung, it ran out of memory, or a kernel read the "
            "wrong address."
        )
    if unsupported := _UNSUPPORTED.search(str(error)):
        return _lacking_operation(unsupported[1].strip(), str(error))
    if plain := next(
        (text for sign, text in _PLAINLY.items() if re.search(sign, str(error))), None
    ):
        return plain
    if external := _EXTERNAL_DATA.search(str(error)):
        name = re.split(r"[\\/]", external[1])[-1]
        return f"its weights file {name} is missing or cut short; it must lie beside the model."
    text = " ".join(_SOURCE_PLACE.sub("", str(error)).split()) or type(error).__name__
    if len(text) > _LONGEST_CHARS:
        return text[:_LONGEST_CHARS] + "…"
    return text.rstrip(".") + "."


def _lacking_operation(name: str, message: str) -> str:
    lead = f"it uses the operation {name}, which"
    if _OF_TOKENIZERS.search(name) and "opset: extension" in message:
        return f"{lead} needs an extension. Load it with --extension openvino_tokenizers."
    if "opset: extension" in message:
        return f"{lead} needs an extension. Load its library with --extension."
    return f"{lead} OpenVINO does not support. If an extension adds it, use --extension."


@contextmanager
def failing_as(
    what_failed: str, kind: type[OvdiagError] = MeasureError, failure: str | None = None
) -> Iterator[None]:
    try:
        yield
    except (OvdiagError, CancelledError):
        raise
    except Exception as error:
        # OpenVINO raises RuntimeError. Anything else may be our own bug.
        is_openvinos = type(error) is RuntimeError
        detail = str(error).strip() if is_openvinos else traceback.format_exc()
        failure = NO_MEMORY if _lacks_memory(error) else failure if is_openvinos else None
        if failure != NO_MEMORY and _GPU_FAULT.search(str(error)):
            failure = GPU_FAULT
        raise kind(f"{what_failed}: {explain(error)}", detail, failure) from error


def _lacks_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))
