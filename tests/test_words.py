"""The rules of wording that a program can check."""

import re

from ovdiag.features.doctor.job import examine_here
from ovdiag.settings import Settings
from ovdiag.views.checks import folded
from tests.sentences import GAP, texts_by_file

SHOWN = texts_by_file("features", "views", "gui", "qt", "runner")
OUR_OWN_WORDS = re.compile(
    r"\b(stretch(es)?|slices?|floor|guest|mend|(?<![Vv]ideo )engine|bounded|in turns?)\b"
)
MOST_WORDS = 26


def sentences():
    for name, texts in SHOWN.items():
        if "snippet" not in name:
            yield from ((name, each) for text in texts for each in re.split(r"(?<=[.?]) |\n", text))


def test_sentences_use_the_fields_words_and_not_ours():
    assert [pair for pair in sentences() if OUR_OWN_WORDS.search(pair[1])] == []


def test_sentences_are_short():
    assert [
        pair for pair in sentences() if len(pair[1].replace(GAP, "x").split()) > MOST_WORDS
    ] == []


def test_a_box_without_a_gpu_passes_no_gpu_check_and_shows_no_ids(cancel):
    lines = [line for line, _ in folded(examine_here(Settings(), cancel).findings)]
    assert any(
        re.fullmatch(r"\d+ GPU checks do not apply: this box has no Intel GPU.", x) for x in lines
    )
    assert not [
        check for check in ("gpu-", "rebar", "pcie", "cpu-quota") if check in " ".join(lines)
    ]
