"""OpenVINO's automatic batching in words."""

from ovdiag.records.run import Run
from ovdiag.settings import Settings, unbatched
from ovdiag.settings.devices import device_kind
from ovdiag.settings.sources import is_live
from ovdiag.views.figures import duration

FILE_NAME_NOTE = "OpenVINO makes no automatic batch if compile_model is given a file name."


FURTHER_WAIT = "Its frames wait for the batch, unless ALLOW_AUTO_BATCHING is NO."


def never_fills(run: Run) -> bool:
    batch, requests = run.effective.auto_batch, run.effective.requests
    return bool(batch and requests and requests % batch)


def wait_sentence(run: Run, rate: float | None) -> str | None:
    """Says how frames wait for the batch. Returns None where they come fast enough to fill it."""
    batch, timeout_ms = run.effective.auto_batch, run.effective.auto_batch_timeout_ms
    if not batch or timeout_ms is None:
        return None
    if never_fills(run):
        who = "Each call waits" if (run.effective.requests or 1) < batch else "Some calls wait"
        return f"{who} {duration(timeout_ms)} for a batch of {batch} that never fills."
    if rate:
        longest_ms = min(timeout_ms, 1000 * (batch - 1) * (run.effective.batch or 1) / rate)
        return f"At {rate:g} fps, frames wait up to {duration(longest_ms)} for a batch of {batch}."
    return None


def batching_notes(run: Run) -> list[str]:
    footage = run.pipeline.footage if run.pipeline and is_live(run.settings.source) else None
    notes = [FILE_NAME_NOTE] if run.effective.auto_batch and is_automatic(run.settings) else []
    if wait := wait_sentence(run, run.settings.rate or (footage.fps if footage else None)):
        notes.insert(0, f"{wait} {cure(run.settings)}")
    for number, batch in enumerate(run.effective.further_auto_batches, 1):
        if batch > 1:
            notes.append(
                f"Other model {number} runs in automatic batches of {batch}. {FURTHER_WAIT}"
            )
    return notes


def cure(settings: Settings) -> str:
    if is_automatic(settings):
        return "Set ALLOW_AUTO_BATCHING to NO, or use the latency hint."
    return f"Name {unbatched(settings).device} as the device, without BATCH."


def is_automatic(settings: Settings) -> bool:
    """False where the user named the BATCH device."""
    return device_kind(settings.device) != "BATCH"
