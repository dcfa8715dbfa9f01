"""Settings as the words of a command that is safe to paste."""

from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.settings.options import as_options
from ovdiag.settings.repeating import safe_to_repeat
from ovdiag.settings.sources import CLIP
from ovdiag.views.captions import model_name


def model_word(settings: Settings) -> str:
    name = model_name(settings)
    return name if settings.is_builtin else f"./{name}"


def flags(settings: Settings) -> list[str]:
    safe = safe_to_repeat(settings)[0]
    words = [f"--{key}={text}" if text else f"--{key}" for key, text in as_options(safe)]
    return [*words, "--source", "YOUR_VIDEO"] if settings.source and not safe.source else words


def compare_words(a: Settings, b: Settings) -> list[str]:
    words = ["compare", model_word(a)]
    for flag, side in (("--a", a), ("--b", b)):
        pairs = [f"{key}={text or 'on'}" for key, text in as_options(safe_to_repeat(side)[0])]
        if side.model != a.model:
            pairs.append(f"model={model_word(side)}")
        words += [flag, *pairs] if pairs else []
    return words + flags(Settings(source=a.source if a.source != CLIP else None))


def run_words(report: Report) -> list[str]:
    """Returns the command for the report's last comparison, or else for its main run."""
    if report.own_comparisons:
        last = report.own_comparisons[-1]
        return compare_words(report.runs[last.a].settings, report.runs[last.b].settings)
    settings = report.main_settings
    return ["run", model_word(settings), *flags(settings)] if settings else []
