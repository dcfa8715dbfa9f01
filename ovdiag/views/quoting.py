"""Words as one line that any shell reads as text."""

import json
import re
from collections.abc import Iterable, Mapping

# Inside double quotes, sh, cmd or PowerShell would still act on these.
_STILL_ACTIVE = re.compile(r"""(["$`\\%!\u201c-\u201e]+)""")


def shell_line(words: Iterable[str]) -> str:
    """Joins the words, with double quotes. sh, cmd and PowerShell all take only those."""
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w+=:./-]+", word, re.ASCII):
        return word
    parts = enumerate(_STILL_ACTIVE.split(word))
    return "".join(f"'{part}'" if n % 2 else f'"{part}"' for n, part in parts if part) or '""'


def in_code(value: object) -> str:
    """Quotes it for Python and for C++."""
    return json.dumps(value, ensure_ascii=False)


def cpp_config_argument(config: Mapping[str, object]) -> str:
    """Returns properties as a further argument in C++, or nothing if there are none."""
    pairs = ", ".join(f"{{{in_code(key)}, {in_code(value)}}}" for key, value in config.items())
    return f", ov::AnyMap{{{pairs}}}" if pairs else ""
