"""Which stage limits the video? The user's pipeline, against other ways of building it."""

from dataclasses import replace

from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.measuring.statistics import LEAST_PAIRS
from ovdiag.records.comparison import FASTER, THROUGHPUT
from ovdiag.runner.session import Session
from ovdiag.settings import ZERO_COPY, Settings
from ovdiag.settings.sources import DEVICE, HOST, OVERLAPPED, SERIAL, VIDEO_SLICE_S

VIDEO_FEEDS = "video feeds"
_RUN_S = 2.0
# Timing each stage alone, and a longer warm-up.
_EXTRA_START_S = 1.5
# The base and three guests, then the base and one engine.
_SLICES_IN_A_ROUND = 6


def seconds(lab: Lab) -> float:
    if not lab.asked.has_pipeline:
        return 0.0
    start_s = (1 + len(lab.asked.also)) * lab.pace.engine_s + _EXTRA_START_S
    slices_s = LEAST_PAIRS * _SLICES_IN_A_ROUND * (lab.pace.slice_s() + VIDEO_SLICE_S)
    return start_s + _RUN_S + (start_s + slices_s if lab.asked.source else 0.0)


def measure(lab: Lab) -> None:
    if not lab.asked.has_pipeline:
        raise NotApplicableError("It needs a video: choose a source.")
    own = replace(lab.asked, cache=False, cache_dir=None, rate=None)
    base = lab.alone("pipeline", own)
    base.warm_up()
    base.run(_RUN_S)
    if not own.source:
        return
    decode = OVERLAPPED if own.decode == SERIAL else SERIAL
    guests = {"decode": replace(own, decode=decode)}
    if own.device_has_own_memory:
        guests["bound"] = replace(own, feed="device")
    if own.feed == "copy":
        guests["zero-copy"] = replace(own, feed=ZERO_COPY)
    elif own.zero_copy:
        guests["copy"] = replace(own, feed="copy")
    due = lab.due
    with lab.optional():
        # The other way of preparing needs an engine, and perhaps a further comparison.
        lab.due -= 2 * lab.seconds_left / 3
        lab.once(VIDEO_FEEDS, lambda: _compare(lab, base, guests, host=base))
    lab.due = due
    with lab.optional():
        _try_other_preparing(lab, base, decode)


def _compare(lab: Lab, base: Session, variants: dict[str, Settings], host: Session) -> None:
    sessions = {role: lab.session(role, settings, host=host) for role, settings in variants.items()}
    lab.alternate(base, sessions, THROUGHPUT)
    for session in sessions.values():
        session.close()


def _try_other_preparing(lab: Lab, base: Session, decode: str) -> None:
    own = base.settings
    other = lab.session("prepare", replace(own, prepare=DEVICE if own.prepare == HOST else HOST))
    lab.due -= lab.seconds_left / 2
    lab.alternate(base, {"prepare": other}, THROUGHPUT)
    if own.device_has_own_memory and not other.failure:
        # As after a GPU decoder. Only the model's time alone is read from it.
        host = other if own.prepare == HOST else base
        surfaces = lab.session("surfaces", replace(host.settings, feed="device"), host=host)
        surfaces.make_ready()
        surfaces.run(iterations=1)
        surfaces.close()
    comparisons = (lab.comparison(role) for role in ("decode", "prepare"))
    if all(comparison and comparison.verdict == FASTER for comparison in comparisons):
        _compare(lab, base, {"both": replace(other.settings, decode=decode)}, host=other)
