import csv
import getpass
import re
import shlex
import socket
from dataclasses import replace

import numpy as np
import pytest
from markdown_it import MarkdownIt

import ovdiag
from ovdiag.features.program.rules.verdict import judge_program
from ovdiag.records.capacity import Capacity
from ovdiag.records.finding import Finding, Fix
from ovdiag.records.optimization import Optimization
from ovdiag.records.program import BusyThread, Program
from ovdiag.records.report import Report
from ovdiag.records.run import Run, Sample
from ovdiag.records.trace import Trace
from ovdiag.records.traced_model import TracedModel
from ovdiag.settings import Settings
from ovdiag.settings.repeating import safe_to_repeat
from ovdiag.storage import history
from ovdiag.storage.formats import TEXT_FORMATS
from ovdiag.storage.history import Autosave
from ovdiag.storage.privacy import Redactor, safe_to_post
from ovdiag.storage.targets import Target
from tests import models, reports


@pytest.fixture(autouse=True)
def identity(monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "fielduser")
    monkeypatch.setattr(socket, "gethostname", lambda: "line7-box.plant.example")


@pytest.mark.parametrize(
    ("private", "posted"),
    [
        ("/home/someone/models/m.xml", "~/models/m.xml"),
        (r"C:\Users\Some One\m.xml", r"~\m.xml"),
        ("/mnt/nas/home/someone/m.xml", "/mnt/nas/home/user/m.xml"),
        ("/media/someone/STICK/m.xml", "/media/user/STICK/m.xml"),
        ("/data/FieldUser_v2.onnx", "/data/user_v2.onnx"),
        ("failed on line7-box", "failed on host"),
        ("rtsp://admin:p@ss@camera/1?password=x1&c=2", "rtsp://camera"),
        ("http://admin:p@ss@host/1?password=x1&c=2", "http://host/1?password=…&c=2"),
        ("Serial Number: AB-123", "Serial Number: …"),
        ("GPU-8680a556-0500-0000-0a00-000000000000 is lost", "GPU-… is lost"),
        ("/opt/models/m.xml", "/opt/models/m.xml"),
    ],
)
def test_private_text_is_blanked(private, posted):
    assert Redactor(keeps_folders=True).log(private) == posted


@pytest.mark.parametrize(
    ("private", "posted"),
    [
        ("cannot open /srv/Acme/vault/m.bin: denied", "cannot open m.bin: denied"),
        ('file "/home/a/Acme Bank/m.bin" is short', 'file "m.bin" is short'),
        (r"D:\clients\Acme\m.xml and \\nas\Acme\v.mp4", "m.xml and v.mp4"),
        ("/dev/dri/renderD128 and /usr/lib/libOpenCL.so.1",) * 2,
        ("src/core/model.cpp:12: 3 / 4 // https://example.org/a/b",) * 2,
    ],
)
def test_folders_are_left_out_of_a_log(private, posted):
    assert Redactor().log(private) == posted


def test_a_file_holds_no_folder_and_no_address_of_any_kind_of_report():
    folder = "/srv/zq clients/zqbank"
    own = Settings(
        f"{folder}/teller.xml",
        source=f"{folder}/door.mp4",
        cache_dir=f"{folder}/zqcache",
        inputs=(f"={folder}/zqfaces",),
        also=(f"{folder}/zqold/teller.xml",),
        python=f"{folder}/venv/bin/python",
        properties={"CONFIG_FILE": f"{folder}/zq.json"},
    )
    traced = TracedModel(own.model, "CPU", asked={"CACHE_DIR": own.cache_dir})
    program = Program(7, "app", threads=(BusyThread(7, 8, "cam 10.1.2.64", 0.9, None, (0,)),))
    error = f"{folder}/zqdeep/teller.bin is cut short. Look in {folder}."
    runs = (Run(own, error=error, log=error),)
    kinds = [
        Report(runs=runs, optimization=Optimization(own, saved_model=f"{folder}/zqout/fast.xml")),
        Report(runs=runs, capacity=Capacity(own, 5, sources=(own.source,)), failure=error),
        Report(runs=(Run(Settings(""), program=program),), trace=Trace(models=(traced,))),
    ]
    for report in kinds:
        for write in TEXT_FORMATS.values():
            assert re.findall(r".*(?:zq|10\.1\.2).*", write(safe_to_post(report))) == []
    safe = safe_to_post(kinds[0]).runs[0].settings
    assert (safe.model, safe.source, safe.python) == ("teller.xml", "door.mp4", "venv")
    assert safe.also == ("folder2/teller.xml",)


def test_the_history_keeps_the_folders_and_the_json_beside_it_does_not(tmp_path):
    run = reports.live_run(model="/srv/acme/m.xml")
    Autosave(print, Target(str(tmp_path / "r.json"))).close(Report(runs=(run,)))
    assert ovdiag.load_report(history.entries()[0].path).runs[0].settings.model == "/srv/acme/m.xml"
    assert ovdiag.load_report(tmp_path / "r.json").runs[0].settings.model == "m.xml"


def test_a_growing_report_leaves_no_sentence_behind():
    redactor, report = Redactor(), reports.stored("trace")

    def saved_again(times):
        for share in np.linspace(0.3, 0.6, times):
            trace = replace(report.trace, inside_share=share)
            findings = judge_program(report.watched, trace, report.machine)
            redactor.growing_report(replace(report, trace=trace, findings=findings))
        return len(redactor._names.whole) + len(redactor._names.quoted)

    assert saved_again(2) == saved_again(20)


def test_our_own_words_survive_any_user_name(monkeypatch):
    report = reports.stored("h100-squeezenet")
    assert Redactor(keeps_folders=True).report(report) == report
    assert safe_to_post(report).findings == report.findings
    monkeypatch.setattr(getpass, "getuser", lambda: "sync")
    assert safe_to_post(report).diagnosis.settings.mode == "sync"


@pytest.mark.engine
def test_no_export_names_the_home_and_hiding_removes_every_name(home, no_spare_time):
    folder = home / "acme"
    folder.mkdir()
    model = models.convolution(folder, "gizmo_net", shape=(1, 3, -1, -1))
    renamed = re.sub(r'name="(Convolution|Relu)_', r'name="probe_\1', model.read_text())
    model.write_text(renamed.replace("image", "wafer"))
    report = ovdiag.diagnose(model, only="layers,per-call,dynamic-shape", budget=200)
    failed = ovdiag.run(models.fails_when_inferring(folder))
    report = replace(report, runs=report.runs + failed.runs)
    names = ("gizmo", "wafer", "probe_", "Reshape_")
    assert [name for name in names if name not in TEXT_FORMATS["json"](safe_to_post(report))] == []
    for write in TEXT_FORMATS.values():
        assert not re.search(f"{home.name}|acme", write(safe_to_post(report)))
        hidden = write(safe_to_post(report, hide_names=True))
        assert not [name for name in names if name in hidden]
        assert "acme" not in hidden


def test_hiding_covers_a_fixs_summary_and_a_model_that_never_loaded():
    settings = Settings("/data/zoo", shape="wafer[1,8]")
    fix = Fix("speed", settings, "shape wafer[1,8], KEY=/home/someone/x")
    run = Run(settings, error="gizmo.onnx is empty.")
    report = Report(runs=(run,), findings=(Finding("a", "note", "", "", "", fix=fix),))
    assert not re.search(
        "wafer|gizmo|someone|zoo", TEXT_FORMATS["json"](safe_to_post(report, True))
    )


def test_names_stay_text_in_markdown_csv_and_the_command():
    name = "=cmd|' <img src=x> [a](b) **c** ``` @team $(reboot)\n# d.xml"
    run = Run(Settings(f"/m/{name}"), name, samples=(Sample(1, "steady"),), error=name, log=name)
    markdown = TEXT_FORMATS["markdown"](Report(runs=(run,)))
    page = MarkdownIt("commonmark").enable("table").render(markdown)
    assert not re.search("<(img|a|h1|em)[ >]|<strong>c", page)
    assert re.findall("<h3>(.*)</h3>", page)[0::10] == [
        "OpenVINO Version",
        "Step-by-step reproduction",
    ]
    command = next(line for line in markdown.splitlines() if line.startswith("ovdiag run"))
    assert shlex.split(command)[2:] == ["./" + name.replace("\n", "\ufffd")]
    (row,) = csv.DictReader(TEXT_FORMATS["csv"](Report(runs=(run,))).splitlines())
    assert (row["model"][:2], row["label"][:2]) == ("'=", "'=")


@pytest.mark.parametrize("device", ["/tmp/plugin.so", "AUTO:/tmp/plugin.so", "HETERO:GPU,evil"])
def test_repeating_never_loads_or_writes_what_a_report_names(device):
    properties = {"CACHE_DIR": "/etc", "CONFIG_FILE": "x", "NUM_STREAMS": "2", "PERF_COUNT": "/x"}
    theirs = Settings("m.xml", device, True, "/etc", batch=-4, mode="async", properties=properties)
    safe, left_out = safe_to_repeat(theirs)
    assert safe == Settings("m.xml", cache=True, mode="async", properties={"NUM_STREAMS": "2"})
    assert {"device", "batch", "cache folder", "property CACHE_DIR"} < set(left_out)


def test_hidden_names_cover_their_python_and_a_watched_program():
    runs = (
        Run(Settings(python="/opt/acme-env/bin/python")),
        Run(Settings(""), program=Program(7, "acmed")),
    )
    hidden = safe_to_post(Report(runs=runs), hide_names=True)
    assert (hidden.runs[0].settings.python, hidden.runs[1].program.name) == (
        "environment",
        "program",
    )
