"""Do the winning changes hold together, in fresh processes and with longer turns?"""

from dataclasses import replace

from ovdiag.experiments import load_time
from ovdiag.measuring.alternation import SLICE_S
from ovdiag.measuring.lab import Lab
from ovdiag.measuring.statistics import LEAST_PAIRS
from ovdiag.runner.session import Session
from ovdiag.settings import Settings

# Short slices hide heat, and the power limit that a CPU shares with its integrated GPU.
_TURN_S = 4 * SLICE_S
_PIPELINE_S = 4.0


def seconds(lab: Lab) -> float:
    engines = 4 if lab.asked.cache else 2
    turn_s = lab.pace.slice_s() + _TURN_S - SLICE_S
    # A pipeline's engine also opens its source, and its decoder's threads must drain.
    pipeline_s = (_PIPELINE_S if lab.asked.has_pipeline else 0.0) * (1 + len(lab.asked.also))
    return pipeline_s + engines * lab.pace.engine_s + 2 * LEAST_PAIRS * turn_s


def measure(lab: Lab, role: str, advised: Settings) -> None:
    lab.base.close()
    before, after = _fresh(lab, f"{role} start", lab.asked), _fresh(lab, role, advised)
    lab.alternate(before, {role: after}, lab.goal, _TURN_S)
    before.close()
    after.close()


def _fresh(lab: Lab, role: str, settings: Settings) -> Session:
    """A cached model can run differently from a compiled one, so a cache is filled first."""
    settings = replace(settings, rate=None, cache_dir=None)
    if settings.cache:
        settings = replace(settings, cache_dir=str(lab.new_folder()))
        load_time.start_once(lab, f"{role} filling", settings)
    return lab.session(role, settings)
