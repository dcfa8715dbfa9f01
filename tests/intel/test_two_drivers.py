"""Two reports from one chip, with two of Intel's drivers."""

from ovdiag import load_report
from ovdiag.features.compare.differences import between
from ovdiag.records.report import side_by_side
from tests.support import OVDIAG


def test_another_driver_is_named_first(intel, tmp_path):
    for suite in ("bookworm", "sid"):
        words = ("run", "builtin:tiny", "--iterations", 5, "--json", tmp_path / suite)
        assert intel.run(*OVDIAG, *words, suite=suite).returncode == 0
    both = side_by_side([(suite, load_report(tmp_path / suite)) for suite in ("bookworm", "sid")])
    found = [each for each in between(*both.runs, 0.5) if each.name != "Other programs"]
    assert (found[0].name, found[0].text[:3]) == ("GPU driver", "22.")
