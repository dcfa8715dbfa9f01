"""Redaction goes by the kind of a field, and leaves our own words alone."""

import dataclasses
import getpass
import re
import socket
import typing
from dataclasses import dataclass, replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ovdiag import errors
from ovdiag.features.diagnose.checks import RULES
from ovdiag.features.diagnose.rules.verdict import conclude
from ovdiag.features.doctor.rules.doctor import examined
from ovdiag.records.box import DENIED, Box, Card, Icd
from ovdiag.records.finding import FAILED, Diagnosis, Evidence, Gap
from ovdiag.records.machine import Device, Machine
from ovdiag.records.matrix import Cell
from ovdiag.records.program import Program
from ovdiag.records.report import Report, side_by_side
from ovdiag.records.run import Effective, Run, Sample
from ovdiag.settings import Settings
from ovdiag.settings.inputs import spell_by_input
from ovdiag.settings.options import revalidate
from ovdiag.settings.shapes import spell_shapes
from ovdiag.storage.formats import TEXT_FORMATS
from ovdiag.storage.json_format import from_json, to_json
from ovdiag.storage.privacy import Redactor, safe_to_post
from ovdiag.storage.privacy.kinds import KINDS
from ovdiag.system.box.survey import device_table
from ovdiag.views.captions import changes
from tests import reports

MARK = "zq"
STORED = reports.stored("h100-squeezenet")
awkward = st.text("ab '\"[]()&$\\模-.", max_size=4)
names = st.builds(lambda a, b: f"{MARK}{a}{MARK}{b}{MARK}", awkward, awkward)


def be(monkeypatch, user, host="line7"):
    monkeypatch.setattr(getpass, "getuser", lambda: user)
    monkeypatch.setattr(socket, "gethostname", lambda: host)


def planted(name, folder=f"/srv/{MARK}"):
    """A whole diagnosis in which everything that can have a name has this one."""
    own = {
        "model": f"{folder}/{name}.onnx",
        "shape": spell_shapes({f"{name}i": [(1, 3, 224, 224)]}),
        "layout": spell_by_input({f"{name}i": "NCHW"}),
        "inputs": (f"{name}i={folder}/{name}.npy", f"{name}n=length of {name}i", "token=ones"),
        "cache_dir": f"{folder}/{name}c",
        "python": f"{folder}/{name}e/bin/python",
    }

    def plant(settings):
        return replace(settings, **own, properties=settings.properties | {"CACHE_DIR": name})

    def in_run(run):
        port = replace(run.model.inputs[0], name=f"{name}i", values=f"{folder}/{name}.npy")
        model = replace(run.model, inputs=(port,), file=f"{name}.onnx")
        return replace(run, settings=plant(run.settings), model=model, samples=run.samples[:1])

    error = f"{name}.bin does not fit {name}_unlisted."
    video = Settings(own["model"], source=f"{folder}/{name}v", also=(f"{folder}/{name}2.xml@GPU",))
    notes = (f"{name}v is cut short.", f"Skipped {name} unlisted.png.")
    more = (
        Run(video, ", ".join(changes(Settings(), video)), effective=Effective(notes=notes)),
        Run(video, f"{name}.onnx on CPU", error=error, failure=errors.BAD_INPUT, log=error),
        Run(Settings(""), program=Program(7, f"{name}p")),
    )
    changed = {
        "contention": {"facts": {"busiest": f"{name}o (0.9), {name}p (0.2)", "gpu_users": name}},
        "batch": {"facts": {"stopped": f"No batch. {error}"}},
        "gpu-hang": {"facts": {"last": f"hang in {name}k"}, "figures": {"kernel_hangs": 1}},
        "memory": {"skipped": f"{name}_unlisted broke.", "failed": True},
        "cache": {"gaps": (Gap(FAILED, f"No hit. {error}"), Gap(FAILED, f"{name}_other."))},
    }
    evidence = tuple(
        replace(
            each,
            layers=tuple(replace(x, name=f"/{name}/{i}") for i, x in enumerate(each.layers[:3])),
            **changed.get(each.check, {}),
        )
        for each in STORED.diagnosis.evidence
    )
    report = replace(
        STORED,
        runs=(*map(in_run, STORED.runs), *more),
        diagnosis=replace(
            STORED.diagnosis, settings=plant(STORED.diagnosis.settings), evidence=evidence
        ),
        matrix=(Cell(f"{name}.onnx", "CPU", error=error), Cell(f"{name}/x.xml", "CPU")),
    )
    return conclude(report, RULES)


def planted_in_stored(kind):
    """A stored trace, plan or count, in which every name and place holds the mark."""
    text = reports.stored_bytes(kind.removeprefix("native ")).decode()
    if kind == "native trace":
        text = text.replace("app.py:3", f"{MARK}load() in {MARK}bin")
        text = text.replace("app.py:7", f"{MARK}find() in {MARK}bin")
    for name in ("site", "door", "yard", "normalise"):
        text = re.sub(rf"\b{name}\b", f"{MARK}{name}", text)
    text = re.sub(r"\b(app\.py|fast\.xml|fast\.example)", rf"{MARK}\1", text)
    return from_json(text.encode())


STORED_KINDS = ["trace", "native trace", "optimize", "capacity"]


@pytest.mark.parametrize("kind", STORED_KINDS)
def test_no_name_is_left_in_a_trace_a_plan_or_a_count_that_another_release_worded(kind):
    report = planted_in_stored(kind)
    findings = tuple(replace(f, evidence=f"Once: {f.evidence}") for f in report.findings)
    for each in (report, replace(report, findings=findings)):
        assert MARK in to_json(safe_to_post(each))
        for write in TEXT_FORMATS.values():
            hidden = write(safe_to_post(each, hide_names=True))
            assert re.findall(f".{{0,50}}{MARK}.{{0,20}}", hidden) == []


def of_first_release(report):
    findings = tuple(replace(f, evidence=f"Once: {f.evidence}") for f in report.findings)
    diagnosis = replace(report.diagnosis, outcome=None, verdict="As it was.")
    return replace(report, findings=findings, diagnosis=diagnosis)


@pytest.mark.slow
@settings(max_examples=10, suppress_health_check=list(HealthCheck))
@given(names)
def test_no_planted_name_is_left_in_any_output(name):
    report = planted(name)
    beside = side_by_side([(f"{name}.json", report), ("b.png", report)])
    for each in (report, of_first_release(report), beside):
        hidden = safe_to_post(each, hide_names=True)
        assert MARK in to_json(safe_to_post(each))
        for write in TEXT_FORMATS.values():
            assert re.findall(f".{{0,50}}{MARK}.{{0,20}}", write(hidden)) == []
        assert [f.status for f in hidden.findings] == [f.status for f in each.findings]
        assert revalidate(hidden.runs[0].settings).shape == "input0[1,3,224,224]"


def test_findings_and_fixes_are_those_of_the_redacted_fields():
    hidden = safe_to_post(planted("it's"), hide_names=True)
    assert hidden == conclude(hidden, RULES)
    assert "-m ./model.onnx" in hidden.diagnosis.advice.benchmark_app
    assert hidden.matrix[0].model == hidden.runs[0].settings.model == "model.onnx"


@pytest.mark.parametrize("hide_names", [False, True])
def test_a_report_of_another_release_is_not_judged_again(hide_names):
    first = of_first_release(planted("net", "/home/someone"))
    later = replace(first, diagnosis=replace(first.diagnosis, outcome="clear"))
    for report in (first, later):
        safe = safe_to_post(report, hide_names)
        assert safe.diagnosis.verdict == "As it was."
        assert safe.diagnosis.outcome == report.diagnosis.outcome
        assert [f.title for f in safe.findings] == [f.title for f in report.findings]
        assert all(f.evidence.startswith("Once: ") for f in safe.findings)
        assert "someone" not in to_json(safe)


@pytest.mark.parametrize("user", ["core", "data", "dev", "app", "render", "sync", "lib", "epyc"])
def test_our_words_are_the_same_for_every_user_and_host(monkeypatch, user):
    card = Card("GPU", "0000:00:02.0", "8086:46A6", None, "i915", "/dev/dri/renderD128", DENIED, 9)
    box = Box(cards=(card,), icds=(Icd("/etc/OpenCL/a.icd", "/usr/lib/libigdrcl.so", False),))
    cpu = Device("CPU", "AMD EPYC Core", properties={"FULL_DEVICE_NAME": "AMD EPYC w/ Core"})
    bare = Report(machine=Machine("AMD EPYC Core", devices=(cpu,)))
    boxes = [examined(bare, replace(box, container=c), device_table()) for c in (None, "Docker")]
    everything = [*boxes, STORED, reports.stored("format-1-workload"), planted("net", "/m")]
    be(monkeypatch, "someone")
    expected = [safe_to_post(report, hide_names=True) for report in everything]
    posted = [safe_to_post(report) for report in everything]
    be(monkeypatch, user, user)
    assert [Redactor(keeps_folders=True).report(report) for report in everything] == everything
    assert [safe_to_post(report) for report in everything] == posted
    assert [safe_to_post(report, hide_names=True) for report in everything] == expected


def test_the_user_is_blanked_in_paths_and_logs_but_not_in_the_sentence_around_them(monkeypatch):
    be(monkeypatch, "data")
    error = "No data in /mnt/data/a b/data.npy or /srv/data, says data@line7."
    run = Run(Settings(inputs=("data=/mnt/data/a b/data.npy", "b=/x/data")), error=error, log=error)
    (safe,) = Redactor(keeps_folders=True).report(Report(runs=(run,))).runs
    assert safe.settings.inputs == ("data=/mnt/user/a b/user.npy", "b=/x/user")
    assert safe.error == "No data in /mnt/user/a b/user.npy or /srv/user, says user@host."
    assert "data" not in safe.log


def test_cameras_and_secret_properties_stay_out():
    asked = Settings(source="rtsp://a:hunter2@10.1.2.3/x", properties={"API_TOKEN": "hunter2"})
    notes = Effective(notes=("rtsp://10.1.2.3 sent damaged frames.",))
    label = ", ".join(changes(Settings(), asked))
    run = Run(asked, label, effective=notes, error="It refuses API_TOKEN=hunter2.")
    assert not re.search(r"hunter2|10\.1", to_json(safe_to_post(Report(runs=(run,)))))


@pytest.mark.parametrize(
    ("failure", "stays"),
    [(errors.CRASHED, True), (errors.HUNG, True), (errors.NO_MEMORY, True), (None, False),
     (errors.RAISED, False), (errors.NOT_COMPILED, False), (errors.FILE_CHANGED, False)],
)  # fmt: skip
def test_an_error_and_its_copies_stay_only_if_their_code_holds_no_names(failure, stays):
    run = Run(Settings(inputs=("batch=ones",)), error="Try a smaller batch.", failure=failure)
    evidence = Evidence("a", skipped=run.error, failed=True, gaps=(Gap(FAILED, run.error),))
    diagnosis = Diagnosis(run.settings, "latency", (evidence,))
    report = Report(runs=(run,), diagnosis=diagnosis, matrix=(Cell("m", "CPU", error=run.error),))
    assert to_json(safe_to_post(report, True)).count(run.error) == 4 * stays


def test_a_field_that_has_no_kind_is_taken_for_a_log(monkeypatch):
    @dataclass(frozen=True)
    class Later(Effective):
        added: str = "fielduser ran gizmo"

    be(monkeypatch, "fielduser")
    report = Report(runs=(Run(Settings(), effective=Later()),))
    added = [safe_to_post(report, hides).runs[0].effective.added for hides in (False, True)]
    assert added == ["user ran gizmo", "…"]


def text_fields(kind, within=None):
    if kind is str:
        return {within}
    if dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind).items()
        return {f for name, hint in hints for f in text_fields(hint, (kind.__name__, name))}
    return {found for part in typing.get_args(kind) for found in text_fields(part, within)}


def test_what_is_passed_over_for_speed_holds_only_our_words():
    assert text_fields(Sample) == {
        ("Sample", "phase"),
        ("Counters", "throttled_by"),
        ("Counters", "busy_caveat"),
    }
    assert {key for key in text_fields(Report) if key[0] == "Picture"} == {
        ("Picture", "rgb_base64")
    }


def test_every_record_that_is_given_kinds_is_part_of_a_report():
    assert {record for record, _ in KINDS} - {record for record, _ in text_fields(Report)} == {
        "facts"
    }
