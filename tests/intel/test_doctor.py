"""The live doctor, with Intel's real runtimes. No package database lists them."""

import pytest

from tests.support import OVDIAG

CHIPS = ("jsl", "adln", "tgl", "mtl", "a380", "a770", "lnl", "b580")
TOO_NEW_FOR_BOOKWORM = ("mtl", "lnl", "b580")
TOO_OLD = "The OpenCL runtime is too old for this GPU."


def faults(report):
    found = (f for f in report["findings"] if f["status"] in ("problem", "warning"))
    return [finding for finding in found if finding["id"] != "cpu-quota"]


@pytest.mark.parametrize("suite", ["sid", "bookworm"])
@pytest.mark.parametrize("chip", CHIPS)
def test_each_chip_gets_its_verdict(media, chip, suite):
    report = media.report("doctor", chip=chip, suite=suite)
    broken = [link["name"] for link in report["chain"] if link["status"] == "problem"]
    if suite == "bookworm" and chip in TOO_NEW_FOR_BOOKWORM:
        finding, *others = faults(report)
        assert [each["id"] for each in others] == ["video-driver"] * (chip != "mtl")
        assert (finding["title"], broken[0]) == (TOO_OLD, "Runtime version")
        assert "22.43" in finding["evidence"]
    else:
        assert (faults(report), broken, report["chain"][-1]["text"]) == ([], [], "sees GPU")
        (video,) = report["box"]["video_drivers"]
        assert (video["shares_surfaces"], "H.264" in video["largest"]) == (True, True)
        driver = report["machine"]["devices"][1]["driver"]
        assert driver in [icd["version"] for icd in report["box"]["icds"]]
    assert report["box"]["cards"][0]["discrete"] == (chip in ("a380", "a770", "b580"))


@pytest.mark.parametrize(
    ("chip", "kept", "title"),
    [
        ("jsl", "libigdrcl.icd", "The OpenCL runtime is too new for this GPU."),
        ("adln", "*legacy*.icd", "Only the legacy runtime is installed, and this GPU is newer."),
    ],
)
def test_the_wrong_one_of_the_two_runtimes_is_named(intel, chip, kept, title):
    script = f'OCL_ICD_VENDORS=$(echo "$OCL_ICD_VENDORS"/{kept}) exec "$@"'
    done = intel.run("sh", "-c", script, "sh", *OVDIAG, "doctor", chip=chip)
    assert done.stdout.splitlines()[0] == title


def test_jasper_lake_is_listed_plainly_with_what_it_lacks(intel):
    text = " ".join(intel.run(*OVDIAG, "doctor", "--verbose", chip="jsl").stdout.split())
    assert "lacks INT8 and USM" in text
    assert ("set()" in text, "???" in text) == (False, False)


def test_a_lost_gpu_is_the_cause_of_a_run_that_fell_to_the_cpu(intel):
    words = ("diagnose", "builtin:tiny", "--only", "runtime-version")
    assert intel.report(*words, chip="mtl", suite="bookworm")["diagnosis"]["verdict"] == TOO_OLD
