"""Numbers for people. What was not measured is a dash, never zero."""

import math
import re
from collections.abc import Iterable

DASH = "–"
MIB = 2**20
SENTENCE_DIGITS, TABLE_DIGITS = 2, 3


def number(value: float | None, digits: int = TABLE_DIGITS) -> str:
    """This many significant digits, and every digit of a larger number."""
    if value is None:
        return DASH
    rounded = abs(float(f"{value:.{digits}g}"))
    decimals = min(4, max(0, digits - 1 - math.floor(math.log10(rounded)))) if rounded else 0
    return f"{value:,.{decimals}f}"


def fps(value: float | None, digits: int = SENTENCE_DIGITS) -> str:
    return DASH if value is None else f"{number(value, digits)} fps"


def tokens_per_s(value: float | None, digits: int = SENTENCE_DIGITS) -> str:
    return DASH if value is None else f"{number(value, digits)} tokens/s"


def duration(milliseconds: float | None, digits: int = SENTENCE_DIGITS) -> str:
    if milliseconds is None:
        return DASH
    if milliseconds < 999.5:
        return f"{number(milliseconds, digits)} ms"
    return f"{milliseconds / 1000:.1f} s" if milliseconds < 90_000 else elapsed(milliseconds / 1000)


def table_fps(value: float | None) -> str:
    return fps(value, TABLE_DIGITS)


def table_duration(milliseconds: float | None) -> str:
    return duration(milliseconds, TABLE_DIGITS)


def elapsed(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 3 * 24 * 60:
        return f"{minutes // (24 * 60):,} days"
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min".removesuffix(" 0 min")
    return f"{minutes} min {rest} s".removesuffix(" 0 s") if minutes else f"{rest} s"


def mebibytes(size_bytes: float | None) -> str:
    """The figure alone, for a label that carries the unit."""
    if size_bytes is None:
        return DASH
    return f"{size_bytes / MIB:,.{0 if abs(size_bytes) >= 10 * MIB else 1}f}"


def size(size_bytes: float | None) -> str:
    return DASH if size_bytes is None else f"{mebibytes(size_bytes)} MiB"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def large_count(amount: int) -> str:
    if amount >= 10**6:
        return f"{amount / 10**6:.1f} M"
    return f"{amount / 1000:.1f} k" if amount >= 1000 else str(amount)


def change(ratio: float) -> str:
    """Words a ratio: 1.19 is +19%, and from double on it is a factor."""
    if ratio >= 2:
        return f"{ratio:.1f}×"
    percent = round((ratio - 1) * 100)
    return f"{percent:+d}%".replace("-", "−") if percent else "±0%"


def printable(text: str) -> str:
    """Replaces control characters, so that a name cannot move a cursor or break a line."""
    if not text.isprintable():
        # Where the locale is ASCII, a name's UTF-8 bytes come as escapes.
        text = re.sub(
            "[\udc80-\udcff]+",
            lambda run: run[0].encode("ascii", "surrogateescape").decode(errors="replace"),
            text,
        )
    return "".join(c if c.isprintable() or c in "\u00a0\u3000" else "\ufffd" for c in text)


def percent(share: float) -> str:
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{share:.1%}" if 0 < share < 0.095 else f"{share:.0%}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return capital(text) + ("" if text.endswith((".", "…")) else ".")


def sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))


def listed(words: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *first, last = list(dict.fromkeys(words)) or [""]
    return f"{', '.join(first)} and {last}" if first else last


def shortened(text: str, most_chars: int) -> str:
    return text if len(text) <= most_chars else f"{text[:most_chars]}…"
