"""What can differ between two runs, in the order in which each is likely to be the cause.

Causes come before what follows from them, such as threads and kernels.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ovdiag.records.conditions import Conditions
from ovdiag.records.machine import Machine
from ovdiag.records.run import INSTRUCTION_SETS, Run
from ovdiag.records.steadiness import disturbing_cores
from ovdiag.records.traced_model import TracedModel
from ovdiag.settings import changes as keys
from ovdiag.settings import variables as known
from ovdiag.settings.devices import device_kind
from ovdiag.views import captions
from ovdiag.views.figures import listed, size

NONE = "none"
MODEL, SETTINGS, CORES, QUOTA, OPENVINO = (
    "Model",
    "Settings",
    "Cores allowed",
    "CPU quota",
    "OpenVINO",
)
LIMIT, VARIABLES, THREADS = "Instruction set limit", "Variables", "Threads"
PRECISION, DEVICE, KERNELS = "Precision", "Device", "Kernels"
OWN_TIME = "Time outside OpenVINO"


@dataclass(frozen=True)
class Side:
    run: Run

    @property
    def machine(self) -> Machine:
        return self.run.machine or Machine()

    @property
    def conditions(self) -> Conditions | None:
        """None in a report from before they were recorded."""
        run, program = self.run, self.run.program
        own = program.conditions if program else self.machine.conditions
        if own is None:
            return None
        # OpenVINO pins a program's threads, so one reading of its cores may be too few.
        cores = (program and program.allowed_cores) or run.settings.cores or own.allowed_cores
        merged = None if own.variables is None else own.variables | run.settings.variables
        variables = merged and {name: value for name, value in merged.items() if value}
        return replace(own, allowed_cores=cores, variables=variables)

    @property
    def models(self) -> list[TracedModel]:
        traced = self.run.trace.working_models if self.run.trace else []
        return sorted((model for model in traced if model.is_notable), key=lambda m: m.name)

    @property
    def devices(self) -> list[str]:
        own = (name for model in self.models for name in model.device.split())
        return [name.strip("()") for name in (*self.run.effective.devices, *own)]

    @property
    def is_on_cpu(self) -> bool:
        return not self.devices or "CPU" in self.devices

    @property
    def is_on_gpu(self) -> bool:
        return "GPU" in map(device_kind, self.devices)

    def took_effect(self, setting: str) -> str | None:
        """Returns the precision, the threads or the like, of a model or of a program's models."""
        values = [model.properties.get(keys.PROPERTIES[setting]) for model in self.models]
        values.append(getattr(self.run.effective, setting))
        return listed(str(value).lower() for value in values if value) or None


@dataclass(frozen=True)
class Fact:
    name: str
    # Returns None where it was not recorded.
    say: Callable[[Side], object]
    # A figure of which more is faster. It tells whether a difference works the right way.
    rank: Callable[[Side], float | None] = lambda side: None
    matters: Callable[[Side], bool] = lambda side: True
    # Two ranks within this factor are the same, since they were measured.
    noise: float = 1.0
    # Two sides that agree in this are the same, although they are worded differently.
    identity: Callable[[Side], object] = lambda side: None


def _of(field: str, say: Callable[..., object] = str) -> Callable[[Side], object]:
    def read(side: Side) -> object:
        value = getattr(side.conditions, field, None)
        return None if value is None else say(value)

    return read


def _amount(field: str) -> Callable[[Side], float | None]:
    return lambda side: getattr(side.conditions, field, None)


def _variables(is_wanted: Callable[[str, Side], bool]) -> Callable[[Side], object]:
    def say(side: Side) -> str | None:
        found = side.conditions.variables if side.conditions else None
        if found is None:
            return None
        wanted = {name: value for name, value in sorted(found.items()) if is_wanted(name, side)}
        return captions.variables_caption(wanted) or NONE

    return say


def _is_a_limit(name: str, side: Side) -> bool:
    found = side.conditions.variables if side.conditions else None
    lifts_it = (found or {}).get(name, "").upper() in ("ALL", "DEFAULT")
    return name in known.INSTRUCTION_LIMITS and not lifts_it


def _bears_on(name: str, side: Side) -> bool:
    is_idle = (name in known.OF_THE_GPU and not side.is_on_gpu) or (
        name in known.OF_A_PROGRAM and not side.run.program
    )
    return not (is_idle or name in known.INSTRUCTION_LIMITS)


def _digests(side: Side) -> str | None:
    own = [side.run.model.digest if side.run.model else None]
    digests = [model.digest for model in side.models] or own
    return None if None in digests else " ".join(map(str, digests))


def _devices(side: Side) -> str | None:
    found = {name: side.machine.device(name) for name in side.devices}
    names = [
        captions.short_name(device.full_name) if device and name != "CPU" else name
        for name, device in found.items()
    ]
    return listed(names) or None


def _chips(side: Side) -> object:
    """Two drivers give one chip different names."""
    used = [*filter(None, map(side.machine.device, side.devices))]
    ids = [device.properties.get("GPU_DEVICE_ID") for device in used]
    return ids if all(ids) else None


def _drivers(side: Side) -> str | None:
    used = filter(None, map(side.machine.device, side.devices))
    return listed(device.driver for device in used if device.driver) or None


def _openvino(side: Side) -> str | None:
    program = side.run.program
    version = program.openvino if program else side.run.effective.openvino or side.machine.openvino
    return captions.short_version(version) if version else None


def _prompt(side: Side) -> int | None:
    return side.run.generation.prompt_tokens if side.run.generation else None


def _cores(side: Side) -> int | None:
    return side.conditions.allowed_cores if side.conditions else None


def _quota(side: Side) -> float | None:
    quota = side.conditions.quota_cores if side.conditions else None
    return (_cores(side) or side.machine.cores) if quota == 0 else quota


def _width(side: Side) -> int | None:
    own = side.run.effective.instruction_set
    return len(INSTRUCTION_SETS) - INSTRUCTION_SETS.index(own) if own else None


def _others(side: Side) -> float | None:
    """Returns the cores that other programs took while it waited for them."""
    if not any(sample.other_cores is not None for sample in side.run.samples):
        return None
    return disturbing_cores(side.run.samples) or 0


def _cpu(side: Side) -> bool:
    return side.is_on_cpu or bool(side.run.program or side.run.pipeline)


def _gpu(side: Side) -> bool:
    return side.is_on_gpu


FACTS = (
    Fact(MODEL, _digests),
    Fact(DEVICE, _devices, identity=_chips),
    # Each fact that says NONE only holds a place in the order. `differences` words it.
    Fact(SETTINGS, lambda side: NONE),
    Fact("Prompt's length", _prompt, lambda side: 1 / (_prompt(side) or 1), noise=1.25),
    Fact("CPU", lambda side: captions.short_name(side.machine.cpu) or None, matters=_cpu),
    Fact(CORES, _cores, _cores, _cpu),
    Fact("Efficient cores among them", _of("efficient_cores"), matters=_cpu),
    Fact(QUOTA, _of("quota_cores", lambda n: f"{n:g} core{'s' * (n != 1)}" if n else NONE), _quota),
    Fact(LIMIT, _variables(_is_a_limit), _width, _cpu),
    Fact(
        "Other programs",
        lambda side: None if (n := _others(side)) is None else "busy" if n else "quiet",
        lambda side: None if (n := _others(side)) is None else 1 / (1 + n),
    ),
    Fact(OWN_TIME, lambda side: NONE),
    Fact(OPENVINO, _openvino),
    Fact("GPU driver", _drivers, matters=_gpu),
    Fact(VARIABLES, _variables(_bears_on)),
    Fact("GPU clock limit", _of("gpu_most_mhz", "{} MHz".format), _amount("gpu_most_mhz"), _gpu),
    Fact("Power limit", _of("power_limit_w", "{:g} W".format), _amount("power_limit_w")),
    Fact("CPU clock limit", _of("most_mhz", "{} MHz".format), _amount("most_mhz"), _cpu),
    Fact("Turbo", _of("has_turbo", lambda is_on: "on" if is_on else "off"), matters=_cpu),
    Fact("Governor", _of("governor")),
    Fact("Energy preference", _of("energy_preference")),
    Fact(PRECISION, lambda side: side.took_effect(keys.PRECISION)),
    Fact("Hint", lambda side: side.took_effect(keys.HINT)),
    Fact(THREADS, lambda side: side.took_effect(keys.THREADS), matters=_cpu),
    Fact("Streams", lambda side: side.took_effect(keys.STREAMS)),
    Fact("Instruction set", lambda side: side.run.effective.instruction_set, _width, _cpu),
    Fact(
        "Memory speed",
        _of("memory_bytes_per_s", lambda speed: f"{size(speed)} a second"),
        _amount("memory_bytes_per_s"),
        noise=1.4,
    ),
    Fact(KERNELS, lambda side: NONE),
    Fact("Linux kernel or Windows build", lambda side: side.machine.kernel or None),
    Fact("Microcode", _of("microcode"), matters=_cpu),
    Fact("BIOS", _of("bios")),
    Fact("System", lambda side: side.machine.os or None),
)
