"""Two reports, opened together, lead with what can explain the change."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest

from ovdiag import load_report
from ovdiag.features import views_of
from ovdiag.features.compare.differences import between, changes_to_try
from ovdiag.records.conditions import Conditions
from ovdiag.records.finding import Layer
from ovdiag.records.program import Program
from ovdiag.records.report import side_by_side
from ovdiag.records.run import Run
from ovdiag.records.trace import Trace
from ovdiag.settings import Settings
from ovdiag.system.box.conditions import conditions_of
from ovdiag.system.box.tree import Tree
from tests import boxes, models
from tests.support import OVDIAG, ROOT, oldest_openvino, ovdiag
from tests.trace.building import HABITS

pytestmark = [pytest.mark.engine, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")]
ONE_CORE = ("taskset", "-c", str(min(psutil.Process().cpu_affinity())))


def saved(folder, name, *words, before=(), seed=1, **variables):
    """Runs a model of one name, in a folder of its own."""
    if not (original := folder / f"seed{seed}").exists():
        original.mkdir()
        models.convolution(original, seed=seed)
    folder = shutil.copytree(original, folder / name)
    model, path = folder / "conv.xml", folder / f"{name}.json"
    command = [*before, *OVDIAG, "run", model, "--iterations", 20, "--json", path]
    # With a limit on the instruction set, OpenVINO still picks bf16 and then fails to compile.
    command += ["--precision", "f32", *words]
    subprocess.run([*map(str, command)], check=True, cwd=ROOT, env=os.environ | variables)
    return load_report(path)


def at_speed(report, fps):
    """The figures are planted, and so is a quiet box. A test's own speed says nothing."""
    (run,) = report.runs
    return replace(report, runs=(replace(run, summary=replace(run.summary, fps=fps), samples=()),))


def together(old, new, fps=60):
    return views_of(side_by_side([("old", at_speed(old, 100)), ("new", at_speed(new, fps))]))[0]


@pytest.mark.parametrize(
    ("planted", "cause", "offer"),
    [
        ({"before": ONE_CORE}, "the cores allowed: ", "precision=f32 cores=1"),
        (
            {"ONEDNN_MAX_CPU_ISA": "SSE41"},
            "the instruction set limit: none → ONEDNN_MAX_CPU_ISA=SSE41",
            "env=ONEDNN_MAX_CPU_ISA=SSE41",
        ),
        ({"seed": 2}, "the model: another file under the same name", "model=THE_OTHER_FILE"),
        ({"words": ("--precision", "f16")}, "the settings: precision f16", "precision=f16"),
        ({"words": ("--python",)}, "OpenVINO: ", "python=THE_OTHER"),
    ],
)
def test_a_planted_difference_is_named_first(tmp_path, planted, cause, offer):
    words = planted.pop("words", ())
    words += (oldest_openvino(),) if words == ("--python",) else ()
    said = together(saved(tmp_path, "old"), saved(tmp_path, "new", *words, **planted))
    assert f"(100 → 60 fps). The likeliest cause is {cause}" in said.headline
    assert offer in said.action.code[0]
    assert "f32" in said.action.code[0], "the offer keeps the reports' own settings"


def test_settings_that_changed_nothing_hide_no_cause(tmp_path):
    cached = ("--cache-dir", tmp_path / "cache")
    old = saved(tmp_path, "old", *cached, ONEDNN_MAX_CPU_ISA="ALL")
    for name, words in {"uncached": (), "spelled": (*cached, "--hint", "latency")}.items():
        said = together(old, saved(tmp_path, name, *words, before=ONE_CORE)).headline
        assert "(100 → 60 fps). The likeliest cause is the cores allowed" in said


def test_a_change_in_a_programs_own_code_comes_before_a_variable():
    def run(fps, inside_share, **variables):
        program = Program(1, "app", conditions=Conditions(variables=variables))
        return Run(Settings(""), program=program, trace=Trace(fps=fps, inside_share=inside_share))

    found = between(run(100, 0.9), run(20, 0.2, MALLOC_ARENA_MAX="2"), 0.2)
    assert [each.name for each in found] == ["Time outside OpenVINO", "Variables"]


def test_the_offer_runs_and_has_that_difference(tmp_path):
    new = saved(tmp_path, "new", before=ONE_CORE, ONEDNN_MAX_CPU_ISA="SSE41")
    on_one = replace(new.machine.conditions, allowed_cores=psutil.cpu_count())
    for report, field in (
        (new, "threads"),
        (replace(new, machine=replace(new.machine, conditions=on_one)), "kernels"),
    ):
        old = saved(tmp_path, f"old-{field}")
        (command,) = together(old, report).action.code
        words = [*shlex.split(command)[1:], "--seconds", 0.1, "--json", "-"]
        a, b = json.loads(ovdiag(*words, folder=tmp_path / "new").stdout)["runs"]
        assert (
            b["effective"][field] == getattr(new.runs[0].effective, field) != a["effective"][field]
        )


def test_the_same_set_up_names_none_and_no_secret_is_kept(tmp_path):
    old, new = (
        saved(tmp_path, name, API_TOKEN=name * 9, OMP_NUM_THREADS=str(len(name)))
        for name in ("a", "bb")
    )
    said = together(old, new)
    assert said.headline.endswith(
        "Nothing that both reports record, and that bears on speed, differs."
    )
    assert (said.action.rows, said.alerts) == ([], [])
    assert new.machine.conditions.variables == {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}


def with_conditions(report, **fields):
    known = replace(report.machine.conditions, **fields)
    return replace(report, machine=replace(report.machine, conditions=known))


def test_a_difference_that_works_the_other_way_is_no_cause(tmp_path):
    old = with_conditions(saved(tmp_path, "old"), allowed_cores=4, quota_cores=0.0)
    new = with_conditions(old, allowed_cores=8, quota_cores=0.5)
    assert [name for name, _ in together(old, new).action.rows] == ["CPU quota", "Cores allowed"]
    assert "cores allowed: 4 → 8" in together(old, new, fps=170).headline
    assert "opposite effect" in together(old, with_conditions(old, allowed_cores=8)).headline


def test_the_slowest_layer_with_another_kernel_is_named(tmp_path):
    (run,) = saved(tmp_path, "old").runs
    old, new = (
        replace(run, layers=(Layer("conv1", "Convolution", kernel, "f32", 1.0, 1.0),))
        for kernel in ("jit_avx2", "ref_any")
    )
    assert "conv1 (jit_avx2 → ref_any)" in between(old, new, 0.5)[0].text


def test_cores_power_and_firmware_are_read(tmp_path):
    core, pid = min(psutil.Process().cpu_affinity()), os.getpid()
    clock = f"sys/devices/system/cpu/cpu{core}/cpufreq"
    boxes.write(tmp_path, {
        "sys/devices/cpu_atom/cpus": f"{core},900-903",
        f"{clock}/scaling_governor": "powersave",
        f"{clock}/energy_performance_preference": "power",
        f"{clock}/scaling_max_freq": "1800000",
        "sys/devices/system/cpu/intel_pstate/no_turbo": "1",
        "sys/class/powercap/intel-rapl:0/constraint_0_power_limit_uw": "6000000",
        "sys/class/dmi/id/bios_version": "F.12",
        "proc/cpuinfo": "microcode\t: 0x17\nmicrocode\t: 0x17",
        f"proc/{pid}/cgroup": "0::/app",
        "sys/fs/cgroup/app/cpu.max": "50000 100000",
    })  # fmt: skip
    found = replace(
        conditions_of(psutil.Process(), Tree(tmp_path)), allowed_cores=None, variables=None
    )
    assert found == Conditions(
        None, 1, 0.5, "powersave", "power", 1800, False, 6.0, None, "0x17", "F.12"
    )


def test_a_programs_own_variables_are_recorded_and_offered(tmp_path):
    model, reports = models.stack(tmp_path, 2), []
    for name, variables in (("old", ()), ("new", ("OMP_NUM_THREADS=1",))):
        command = ("env", *variables, *HABITS, "plain", model, 10**9, "CPU")
        ovdiag("trace", "--seconds", 3, "--json", tmp_path / f"{name}.json", "--", *command)
        reports.append((name, load_report(tmp_path / f"{name}.json")))
    said = views_of(side_by_side(reports))[0]
    assert "→ OMP_NUM_THREADS=1" in dict(said.action.rows)["Variables"]
    quiet = [replace(run, samples=()) for run in side_by_side(reports).runs]
    assert changes_to_try(*quiet, between(*quiet, None)[0]) == ["env.OMP_NUM_THREADS="]


def test_the_doctor_names_what_is_held_to_fewer_cores():
    waiting = "import openvino, sys; print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*ONE_CORE, sys.executable, "-c", waiting], **pipes) as program:
        program.stdout.readline()
        done = subprocess.run(
            [*ONE_CORE, *OVDIAG, "doctor"], capture_output=True, text=True, cwd=ROOT
        )
    said = " ".join(done.stdout.split())
    assert f"ovdiag may use only 1 of the box's {os.cpu_count()} cores" in said
    assert "is held to fewer cores" in said


@pytest.mark.parametrize(
    ("words", "said"),
    [(("--env", "LD_PRELOAD=x"), "not among those"), (("--cores", 4000), "may use only")],
)
def test_only_what_bears_on_speed_can_be_set(words, said):
    done = ovdiag("run", "builtin:tiny", *words)
    assert (done.returncode, said in done.stderr) == (2, True)
