"""How changes are read, judged and worded. The turns are made up."""

import random
from dataclasses import replace

import pytest

from ovdiag.errors import BadInputError
from ovdiag.features import views_of
from ovdiag.features.program.rules import gains, promising
from ovdiag.features.program.rules.traced import Traced
from ovdiag.features.program.rules.verdict import judge_program
from ovdiag.records.agreement import BOXES, Agreement
from ovdiag.records.language import Generation
from ovdiag.records.machine import Machine
from ovdiag.records.program import Program
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.records.trace import Trace
from ovdiag.records.traced_model import TracedInput, TracedModel
from ovdiag.records.tries import Answers, Try
from ovdiag.settings import Settings
from ovdiag.settings.change_parsing import as_tries, parse_change
from ovdiag.storage.json_format import from_json, to_json
from ovdiag.storage.privacy import safe_to_post

MODEL = TracedModel(
    "/srv/acme/door.xml",
    "CPU",
    "CPU",
    {"NUM_STREAMS": "1"},
    inputs=(TracedInput("image", "f32", "[1,3,64,64]"),),
    calls=500,
    fps=25,
    in_flight=0.6,
    calls_per_frame=1,
    compiled_at="door.py:19",
)
BASE = {"throughput": 25.0, "latency": 24.0, "cpu": 1.0, "start-up": 4000.0}


def timed(changes, is_paced=False, pairs=6, answers=0.0, model=MODEL, **factors):
    after = {name: value * factors.get(name.replace("-", "_"), 1) for name, value in BASE.items()}
    answers = answers if isinstance(answers, Answers) else Answers(MODEL.name, answers)
    tried = Try(
        changes,
        True,
        is_final=True,
        is_finished=pairs > 1,
        is_asked=True,
        models=(model,),
        answers=(answers,),
    )
    return gains.with_figures(tried, [(BASE, after)] * pairs, is_paced)


def report_of(*tries, model=MODEL, **fields):
    fields = {"inside_share": 0.6, "work_share": 0.4} | fields
    trace = Trace(models=(model,), fps=25, tries=tries, **fields)
    run = Run(Settings(""), program=Program(1, "door"))
    return Report(runs=(run,), trace=trace, findings=judge_program(run, trace, Machine()))


def headline(*tries, **fields):
    return views_of(report_of(*tries, **fields))[0].headline.partition(": ")[2]


@pytest.mark.parametrize(
    ("text", "pair"),
    [
        ("--Device = gpu1", ("device", "GPU.1")),
        ("HINT=TPUT", ("hint", "throughput")),
        ("streams=auto", ("streams", "default")),
        ("no-cache", ("cache", "off")),
        ("property=perf_count=YES", ("property.PERF_COUNT", "YES")),
        ("door.xml:ENABLE_CPU_PINNING=NO", ("door.xml:property.ENABLE_CPU_PINNING", "NO")),
        ("device=AUTO:GPU,CPU", ("device", "AUTO:GPU,CPU")),
        ("env.Path=a:b=c", ("env.Path", "a:b=c")),
    ],
)
def test_a_change_is_read_as_people_type_it(text, pair):
    assert parse_change(text) == pair == parse_change("=".join(pair))


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("mode=async", "cannot be changed from outside"),
        ("devise=GPU", "Did you mean device"),
        ("GPU", "not KEY=VALUE"),
        ("model=no-such.xml", "there is no file"),
        (f"cache-dir={__file__}", "needs a folder"),
        ("threads=many", "not a whole number"),
        ("env.LD_PRELOAD=x", "probe needs"),
        ("door:env.A=1", "whole program"),
        ("env.A=1\nset\tB\t2", "one line"),
    ],
)
def test_a_bad_change_is_refused_with_its_cause(text, why):
    with pytest.raises(BadInputError, match=why):
        parse_change(text)


def test_changes_are_made_together_and_a_repeated_key_is_another_try():
    assert as_tries([("device", "GPU"), ("threads", "1"), ("threads", "2")]) == [
        {"device": "GPU", "threads": "1"},
        {"device": "GPU", "threads": "2"},
    ]


@pytest.mark.parametrize(
    ("tried", "said"),
    [
        (
            timed({"device": "GPU"}, throughput=1.4),
            "With the GPU, it runs 40% faster (25 → 35 fps).",
        ),
        (timed({"threads": "1"}, throughput=1.01), "Using 1 thread does not help the program."),
        (
            timed({"cache": "on"}, start_up=0.1),
            "With a model cache, it starts 10× faster (4.0 s → 400 ms).",
        ),
        (
            timed({"device": "GPU"}, True, latency=0.5),
            "With the GPU, it answers 2.0× faster (24 → 12 ms).",
        ),
        (
            timed({"env.A": "1"}, True, cpu=0.5),
            "With A=1, it uses 50% less CPU time (1.0 → 0.50 cores).",
        ),
        (timed({"env.A": "1"}, cpu=0.5), "Using A=1 does not help the program."),
    ],
)
def test_the_headline_is_the_programs_gain_in_what_the_change_can_move(tried, said):
    assert headline(tried) == said


def test_a_try_that_was_stopped_early_gives_no_verdict():
    report = report_of(timed({"threads": "2"}, pairs=1, throughput=1.4), was_last_changed=True)
    (view,) = views_of(report)
    assert view.headline.endswith("The test of 2 threads has had only 1 pair of starts.")
    assert "Leave it" not in repr(report.findings)
    assert "Its last start had a change" in view.alerts[0]


def test_a_line_that_compiles_other_models_too_is_said_to():
    tried = timed({f"{MODEL.name}:hint": "latency"}, throughput=2)
    report = report_of(tried)
    trace = replace(report.trace, models=(MODEL, replace(MODEL, name="other.xml")))
    assert "only for door.xml" in judge_program(report.watched, trace, Machine())[0].action


def test_less_cpu_for_more_latency_is_no_fix():
    tried = timed({"threads": "1"}, True, cpu=0.6, latency=1.7)
    assert (gains.helps(tried), gains.is_advisable(tried)) == (True, False)


@pytest.mark.parametrize(
    ("answers", "ending"),
    [
        (Answers("m", 0.3, Agreement(60, 100, BOXES, 0, 50, 50)), "It changes the answers."),
        (Answers("m", may_differ=True), "Its answers are not proven to stay."),
        (Answers("m", 1.0, reference_difference=0.01), "(25 → 50 fps)."),
    ],
)
def test_a_faster_program_with_other_answers_is_no_fix_unless_they_are_mended(answers, ending):
    tried = timed({"device": "GPU"}, answers=answers, throughput=2)
    assert headline(tried).endswith(ending)
    assert gains.is_advisable(tried) == answers.are_mended


def test_what_helps_only_the_model_is_said_not_to_help():
    tried = replace(timed({"precision": "bf16"}), is_final=False, alone_speedup=1.34)
    report = report_of(tried, is_proved=True)
    (finding,) = (each for each in report.findings if each.id == "app-fix")
    assert finding.title == "Using bf16 does not help the program."
    assert finding.evidence.startswith("The model alone is 34% faster.")
    assert views_of(report)[0].subheading.endswith("No change that was tried in it showed a gain.")


def test_advice_that_needs_new_code_says_so_with_the_most_that_it_could_gain():
    report = report_of(model=replace(MODEL, gains_alone={"zero-copy": 1.5}))
    said = {finding.id: f"{finding.evidence} {finding.action}" for finding in report.findings}
    assert "not tried. It could make the program 67% faster at most." in said["app-outside"]
    assert "not tried. It could make the program 25% faster at most." in said["app-fix"]


@pytest.mark.parametrize(
    ("api", "code"),
    [
        ("python", 'model.reshape("[1,3,64,64]")\ncore.compile_model(model, "GPU", {"A": "1", "C'),
        ("native", '"GPU", ov::AnyMap{{"A", "1"}, {"CACHE_DIR", "model_cache"}});'),
        ("onnxruntime", '"GPU", "cache_dir": "model_cache", "reshape_input": "image[1,3,64,64]"}'),
    ],
)
def test_the_fix_names_the_line_and_what_to_write(api, code):
    after = replace(MODEL, api=api, asked_device="GPU", asked={"A": "1", "CACHE_DIR": "/tmp/x"})
    changes = {"device": "GPU", "shape": "1x3x64x64", "cache": "on", "env.B": "two words"}
    fix = report_of(timed(changes, model=after, throughput=2)).findings[0]
    assert "at door.py:19." in fix.action
    assert code in fix.example
    assert 'export B="two words"' in fix.example


def test_tuning_for_one_device_is_not_combined_with_a_move_to_another():
    moved, narrower, cached = (
        timed({"a:device": "GPU"}, throughput=2),
        timed({"a:precision": "bf16"}, throughput=1.5),
        timed({"cache": "on"}, start_up=0.1),
    )
    other = timed({"b:threads": "1"}, throughput=1.2)
    assert promising.combinations([cached, narrower, other, moved]) == [
        {"a:device": "GPU", "b:threads": "1", "cache": "on"},
        {"a:device": "GPU", "cache": "on"},
    ]


@pytest.mark.parametrize(("factor", "least", "most"), [(1, 0, 12), (1.25, 270, 300)])
def test_noise_is_seldom_called_a_gain_and_a_gain_mostly_is(factor, least, most):
    noise, found = random.Random(1), 0
    for _ in range(300):
        pairs, tried = [], Try({"env.A": "1"}, is_final=True)
        while not (pairs and gains.is_settled(tried, pairs)):
            pairs.append([{"throughput": x * noise.lognormvariate(0, 0.07)} for x in (1, factor)])
            tried = gains.with_figures(tried, pairs, False)
        found += gains.is_advisable(tried)
    assert least <= found <= most


@pytest.mark.parametrize("hides_names", [False, True])
def test_a_saved_try_holds_no_folder_and_no_secret(hides_names):
    changes = {
        f"{MODEL.name}:model": "/srv/acme/new.xml",
        "cache-dir": "/srv/acme/cache",
        "env.API_KEY": "hunter2",
    }
    after = replace(MODEL, replacement="/srv/acme/new.xml", asked={"CACHE_DIR": "/srv/acme/cache"})
    report = report_of(timed(changes, model=after, throughput=2), saved_model="/srv/acme/new.xml")
    text = to_json(safe_to_post(report, hides_names))
    assert not [
        word for word in ("acme", "hunter2", *["door.", "new."] * hides_names) if word in text
    ]
    assert "2.0× faster" in views_of(from_json(text))[0].headline


@pytest.mark.parametrize(("cores", "tried"), [(4, [{"threads": "default"}]), (1, [])])
def test_a_limit_on_threads_is_lifted_for_every_model_at_once(cores, tried):
    held = replace(MODEL, asked={"INFERENCE_NUM_THREADS": "1"})
    trace = Trace(models=(held,), inside_share=0.95, work_share=0.05)
    case = Traced(trace, Program(1, "app", allowed_cores=cores), Machine())
    assert [each.changes for each in promising.candidates(case, [], [])] == tried


@pytest.mark.parametrize(("encoder_share", "is_in_tokens"), [(0.4, False), (0.02, True)])
def test_a_speech_pipeline_is_not_judged_by_its_decoder_alone(encoder_share, is_in_tokens):
    decoder = replace(MODEL, generation=Generation(tokens_per_s=400))
    trace = Trace(models=(decoder, replace(MODEL, in_flight=encoder_share)))
    assert trace.is_told_in_tokens is is_in_tokens
