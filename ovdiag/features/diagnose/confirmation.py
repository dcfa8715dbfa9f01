"""Do the winning changes hold together, in fresh processes and with longer turns?"""

from contextlib import nullcontext
from dataclasses import replace

from ovdiag.features.diagnose.rules import advice
from ovdiag.features.diagnose.rules.advice import Confirmation
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.evidence import TrialsByName
from ovdiag.measuring.lab import Lab
from ovdiag.measuring.starts import start_once, with_temporary_cache
from ovdiag.records.finding import CONFIRMATION, Evidence
from ovdiag.records.report import Report
from ovdiag.runner.session import Session
from ovdiag.settings import Settings


def measure(lab: Lab, unconfirmed: Report) -> Confirmation:
    """Tries every winner together, and if that does not hold, the best alone."""
    assert unconfirmed.diagnosis
    trials: TrialsByName = {}
    for name, advised in advice.combinations(unconfirmed).items():
        with lab.optional("The best change alone") if trials else nullcontext():
            before, after = _fresh(lab, unconfirmed.diagnosis.settings), _fresh(lab, advised)
            trials[name] = lab.trials.confirm(before, after, lab.goal)
            lab.engines.tidy()
        so_far = replace(
            unconfirmed, runs=lab.engines.runs(), comparisons=tuple(lab.trials.comparisons)
        )
        gains = Case(so_far, Evidence(CONFIRMATION)).gains([trials.get(name)])
        if gains and advice.holds(unconfirmed, gains[0]):
            break
    return Confirmation(trials)


def _fresh(lab: Lab, settings: Settings) -> Session:
    """Returns a new session.

    Its cache is filled first, since a cached model may run differently.
    """
    settings = replace(settings, rate=None, cache_dir=None)
    if settings.cache:
        lab.engines.base.close()
        settings = with_temporary_cache(lab, settings)
        start_once(lab, settings, "filling")
    return lab.engines.session(settings, "your settings, in a new process")
