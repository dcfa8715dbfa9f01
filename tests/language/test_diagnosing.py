"""Diagnosing a language model, and saving one with smaller weights."""

import json
from dataclasses import replace

import openvino as ov
import pytest

from ovdiag import load_report
from ovdiag.features.diagnose.checks import RULES
from ovdiag.features.diagnose.rules.verdict import conclude
from ovdiag.measuring.trials import Trials
from ovdiag.records.agreement import NEXT_TOKENS, Agreement
from ovdiag.records.comparison import Estimate
from ovdiag.records.machine import Device
from ovdiag.system import memory
from tests import decoders
from tests.support import ovdiag, report_of

pytestmark = [pytest.mark.engine, pytest.mark.usefixtures("no_spare_time")]
SHORT = ("--prompt-tokens", 16, "--new-tokens", 16)


def findings_of(report, check):
    return [finding for finding in report["findings"] if finding["id"] == check]


def test_only_its_own_checks_run_and_none_speaks_of_frames(chat, tmp_path):
    done = ovdiag("diagnose", chat, *SHORT, "--verbose", "--json", tmp_path / "r.json")
    report = json.loads((tmp_path / "r.json").read_text())
    ran = {f["id"] for f in report["findings"] if f["reason"] != "not-applicable"}
    assert ran - {"cpu-quota", "confirmation"} == {
        "outputs", "attention", "contention", "device", "weights", "threads", "precision",
        "headroom", "prompt-length", "load-time", "cache", "throttling",
    }  # fmt: skip
    assert [f["title"] for f in report["findings"] if f["reason"] == "failed"] == []
    assert not any(word in done.stdout for word in ("fps", "frame", "pad "))
    tried = " ".join(run["label"] for run in report["runs"])
    for change in ("int8 weights", "int4 weights", "hint throughput", "KV_CACHE_PRECISION"):
        assert change in tried
    assert report["diagnosis"]["goal"] == "tokens"
    assert "sample of English" in findings_of(report, "outputs")[0]["evidence"]


@pytest.mark.alone
def test_memory_limits_the_tokens_and_smaller_weights_are_the_fix(heavy):
    report = report_of("diagnose", heavy, *SHORT, "--only", "weights,headroom,async")
    lead = findings_of(report, "weights")[0]
    assert "f16 weights slow each token down" in report["diagnosis"]["verdict"]
    assert (lead["status"] in ("problem", "warning"), lead["figures"]["low"] > 1) == (True, True)
    assert 'LLMPipeline("heavy-int8", "CPU")' in lead["fix"]["python"]
    tokens, prompts = findings_of(report, "headroom")
    assert "Each token reads 144 MiB" in tokens["evidence"]
    assert 0.15 < tokens["figures"]["memory_share"] < 1.5
    assert "A prompt of 16 tokens" in prompts["evidence"]
    assert findings_of(report, "async")[0]["evidence"] == "It is not for a language model."


def test_compressed_weights_get_other_group_sizes(chat):
    words = ("--weights", "int8", "--only", "precision")
    report = report_of("diagnose", chat, *SHORT, *words)
    sizes = {run["effective"]["group_size"] for run in report["runs"]}
    assert sizes == {32, 64, 128}
    assert {run["settings"]["weights"] for run in report["runs"]} == {"int8", "int4"}


def test_attention_that_is_not_fused_is_named(tmp_path):
    folder = decoders.export(tmp_path / "old", is_fused=False)
    (finding,) = report_of("diagnose", folder, *SHORT, "--only", "attention")["findings"]
    assert (finding["status"], "not fused" in finding["title"]) == ("warning", True)


def test_prompts_grow_to_the_models_limit_in_one_chart(chat, tmp_path):
    ovdiag("diagnose", chat, *SHORT, "--only", "prompt-length", "--json", tmp_path / "r.json")
    report = load_report(tmp_path / "r.json")
    ((chart,),) = (finding.charts for finding in report.findings)
    assert "longest text, 2,048 tokens" in report.findings[0].title
    assert sorted({point.x for point in chart.points}) == [32, 128, 512, 1024, 2032]
    assert len({point.label for point in chart.points}) == 3

    # 4 bytes × 3,584 tokens × 128 wide × 14 parts is the last that fits.
    small = Device("CPU", properties={"GPU_DEVICE_MAX_ALLOC_MEM_SIZE": str(4 * 3584 * 128 * 14)})
    start, *others = report.runs
    model = replace(start.model, language=replace(start.model.language, most_tokens=None))
    report = replace(report, runs=(replace(start, model=model), *others))
    (finding,) = conclude(
        replace(report, machine=replace(report.machine, devices=(small,))), RULES
    ).findings
    assert (finding.figures["longest_tokens"], "largest allocation" in finding.title) == (
        3584,
        True,
    )


def test_prompts_stop_before_memory_runs_out(tmp_path, monkeypatch):
    folder = decoders.export(tmp_path / "long", most_tokens=10**6)
    monkeypatch.setattr(memory, "free_bytes", lambda: 6 * 2**20)
    (finding,) = report_of("diagnose", folder, *SHORT, "--only", "prompt-length")["findings"]
    assert "Then memory runs out" in finding["title"]
    assert finding["figures"]["longest_run_tokens"] <= finding["figures"]["longest_tokens"] < 2900


@pytest.mark.parametrize(
    ("same", "is_proven"), [(490, True), (470, True), (455, False), (385, False)]
)
def test_nine_next_tokens_in_ten_must_stay(same, is_proven):
    found = Agreement(same, 512, NEXT_TOKENS, frames=512, telling_frames=512)
    assert (found.is_proven, found.falls_short) == (is_proven, not is_proven)


@pytest.fixture
def twice_as_fast(monkeypatch):
    """The tokens are really compared. The gain depends on the CPU, so it is scripted."""
    real, twice = Trials.comparison, Estimate(2, 1.9, 2.1, "faster", 10, 20)
    gain = {"speedup": 2, "low": 1.9, "high": 2.1, "verdict": "faster", "throughput": twice}
    monkeypatch.setattr(Trials, "comparison", lambda *given: replace(real(*given), **gain))


def weight_types(path):
    constants = (n for n in ov.Core().read_model(path).get_ops() if n.get_type_name() == "Constant")
    return {node.get_element_type().get_type_name() for node in constants}


def test_the_saved_folder_is_whole_and_a_full_one_is_left_alone(chat, tmp_path, twice_as_fast):
    words = ("optimize", chat, *SHORT, "--only", "int4", "--save-model", tmp_path / "v1.5-small")
    report = report_of(*words)
    saved = tmp_path / "v1.5-small"
    assert {file.name for file in saved.iterdir()} == {
        "example.py",
        *(f.name for f in chat.iterdir()),
    }
    assert "u4" in weight_types(saved / "openvino_model.xml")
    assert (report["plan"]["agreement"]["of"], report["plan"]["speedup"] > 1) == (512, True)
    assert "LLMPipeline(Path(__file__).parent" in (saved / "example.py").read_text()
    assert "is there already" in ovdiag(*words).stderr
    assert "compressed already, to u4" in ovdiag("run", saved, "--weights", "int8").stderr


def test_the_group_size_fits_an_odd_width(tmp_path):
    folder = decoders.export(tmp_path / "odd", width=192)
    (run,) = report_of("run", folder, *SHORT, "--weights", "int4", "--iterations", 2)["runs"]
    assert run["model"]["weight_type"] == "u4"


def test_unchecked_quality_is_saved_only_when_named(chat, tmp_path, twice_as_fast):
    (bare := tmp_path / "bare").mkdir()
    for file in chat.glob("openvino_model.*"):
        (bare / file.name).symlink_to(file)
    done = ovdiag("optimize", bare, *SHORT, "--save-model", tmp_path / "out")
    assert (done.returncode, (tmp_path / "out").exists()) == (1, False)
    assert "not checked" in done.stdout
    assert "all the same, add --only int" in " ".join(done.stderr.split())
