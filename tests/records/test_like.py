import json
import shlex
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ovdiag.errors import BadInputError
from ovdiag.settings import Settings
from ovdiag.settings.like import parse_benchmark_app
from ovdiag.settings.options import apply_options
from ovdiag.views.quoting import shell_line
from tests.support import posix_only

FLAGS = {"-d": "GPU.1", "-hint": "latency", "-shape": "a[1,3],b[1, 4]", "-nireq": "4", "-t": "5"}
paths = st.from_regex(r"[a-z模][a-z (.)模]{0,10}\.xml", fullmatch=True)
flags = st.lists(st.sampled_from(list(FLAGS.items())), unique=True)


@given(paths, flags)
def test_every_shell_and_layout_reads_the_same(path, chosen):
    pairs = [("-m", path), *chosen]
    posix, windows = (
        [quote(pair) for pair in pairs] for quote in (shlex.join, subprocess.list2cmdline)
    )
    commands = [
        "benchmark_app " + " ".join(posix),
        "$ ./benchmark_app \\\n  " + " \\\n  ".join(posix) + " | tee log",
        "C:\\ov> benchmark_app.exe ^\r\n" + " ^\r\n".join(windows),
        'PS C:\\> & "C:\\Program Files\\benchmark_app.exe" `\r\n' + " `\r\n".join(windows),
        "benchmark_app " + " ".join(f"{flag}={shlex.quote(value)}" for flag, value in pairs),
    ]
    first, *others = map(parse_benchmark_app, commands)
    assert dict(first.options)["model"] == path
    assert others == [first] * len(others)


def test_a_windows_path_keeps_its_backslashes():
    pasted = parse_benchmark_app(r'benchmark_app.exe -m C:\new\m.xml -cdir D:\c\ -i "C:\a b\x.npy"')
    options = dict(pasted.options)
    assert [options[key] for key in ("model", "cache-dir", "input")] == [
        r"C:\new\m.xml",
        "D:\\c\\",
        r"C:\a b\x.npy",
    ]


def test_its_own_defaults_apply_and_other_flags_are_listed():
    pasted = parse_benchmark_app("benchmark_app \u2013m \u201cm.xml\u201d -op f16 -lfile -niter 7")
    assert dict(pasted.options) == {
        "device": "CPU",
        "mode": "async",
        "feed": "none",
        "model": "m.xml",
    }
    assert (pasted.not_honoured, pasted.iterations) == (["-op f16", "-lfile"], "7")


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("hello", "no benchmark_app flag"),
        ("-m", "no value"),
        ("-m m.xml -d\nGPU", "no value"),
    ],
)
def test_what_is_no_command_is_refused(command, complaint):
    with pytest.raises(BadInputError, match=complaint):
        parse_benchmark_app(command)


PLAIN = "benchmark_app -m m.xml -d GPU"
OUTPUT = "[Step 1/11] Parsing input arguments\n[ INFO ] Build ..... 2026.5 -d CPU\nusage: x [-h]"
COPIED = [
    f"$ {PLAIN}",
    f"# {PLAIN}",
    f"(venv) anna@box:~/benchmark_app$ ./{PLAIN}",
    f"root@box:/opt# {PLAIN}",
    "C:\\Users\\a>benchmark_app.exe -m m.xml ^\r\nMore? -d GPU",
    "PS C:\\> .\\benchmark_app.exe -m m.xml `\n>> -d GPU",
    "benchmark_app -m m.xml \\\n> -d GPU",
    "benchmark_app -m m.xml\\\n-d GPU",
    "benchmark_app -m m.xml \\ \r  -d \\\r GPU\r",
    "benchmark_app \\\n\n  -m m.xml \\\n\n  -d GPU",
    "benchmark_app -m m.xml\n   -d GPU",
    "> benchmark_app -m m.xml \\\n>   -d GPU",
    f"source /opt/intel/setupvars.sh && {PLAIN}",
    f". venv/bin/activate; cd /not/here\n{PLAIN}",
    f"pip install -q openvino\npython3 -u -m openvino.tools.benchmark.{PLAIN}",
    f"!{PLAIN}",
    f"{PLAIN} # -d CPU was fast",
    f"# benchmark_app -m m.xml -d CPU\n{PLAIN}",
    f"{PLAIN}|grep -i through",
    f"{PLAIN} 2>&1 | tee -a log",
    f"{PLAIN}>log.txt",
    f"{PLAIN};ls -l",
    f"{PLAIN} &",
    f"{PLAIN}&& echo -n done",
    f"```bash\n{PLAIN}\n```",
    f"```{PLAIN}```",
    f"I ran `{PLAIN}` and -d CPU too.",
    f"Run {PLAIN}.",
    f"It is slow ({PLAIN}).",
    f"{PLAIN}\n{OUTPUT}",
    f"{PLAIN}\n[ INFO ] Input command: /opt/benchmark_app -m /srv/m.xml -d GPU",
    f"\ufeff\x1b[01;32mbox\x1b[00m$ {PLAIN}",
    'M=m.xml; export D="GPU"\nbenchmark_app -m $M -d "${D}"',
    "set D=GPU\nbenchmark_app.exe -m m.xml -d %D%",
    '$env:D = "GPU"\nbenchmark_app.exe -m m.xml -d $env:D',
    "-m m.xml \\\n -d GPU",
    f"{PLAIN}\n{PLAIN}",
    "D=GPU\n# D=CPU\n# cd /\nbenchmark_app -m m.xml -d $D",
    "set D=GPU\nREM set D=CPU\nREM benchmark_app -m a.xml\nbenchmark_app.exe -m m.xml -d %D%",
    "benchmark_app -m m.xml > log.txt 2>&1 -d GPU",
    "benchmark_app -m m.xml `# the detector` \\\n -d GPU",
    f"(cd / && ls); pushd /; popd; {PLAIN}",
    'ARGS="-m m.xml -d GPU"\nbenchmark_app $ARGS',
    'CMD ["benchmark_app", "-m", "m.xml", "-d", "GPU"]',
    "m = 'm.xml'\nrun(['benchmark_app',\n '-m', str(m),\n '-d', 'GPU'], check=True)",
    'device = "GPU"\n!benchmark_app -m m.xml -d {device}',
]


@pytest.mark.parametrize("text", COPIED)
def test_a_command_means_the_same_however_it_was_copied(text):
    assert parse_benchmark_app(text) == parse_benchmark_app(PLAIN)


@pytest.mark.parametrize(
    "text",
    [
        "benchmark_app -m m.xml $NO_SUCH_NAME",
        'benchmark_app "$@" -m m.xml',
        "benchmark_app -m m.xml -d ${NO_SUCH_NAME:-GPU}",
        'set "D=GPU"\nbenchmark_app.exe -m m.xml -d %D%',
        "benchmark_app -m m.xml -d $(cat device)",
        "D=CPU\nif [ -e /dev/dri ]; then D=GPU; fi\nbenchmark_app -m m.xml -d $D",
        "D=CPU\nfor D in CPU GPU; do benchmark_app -m m.xml -d $D; done",
        'A=(-d GPU)\nbenchmark_app -m m.xml "${A[@]}"',
        "!benchmark_app -m m.xml -d {device.value}",
    ],
)
def test_a_value_that_only_running_would_tell_is_refused(text):
    with pytest.raises(BadInputError, match="has no single value"):
        parse_benchmark_app(text)


@pytest.mark.parametrize("change", ["Set-Location", "Set-Location -Path", "%cd", "WORKDIR"])
def test_every_way_to_change_folder_is_followed(tmp_path, change):
    pasted = parse_benchmark_app(f"{change} {tmp_path}\n{PLAIN}")
    assert dict(pasted.options)["model"] == str(tmp_path / "m.xml")


def settings_of(flags):
    return apply_options(Settings(), parse_benchmark_app(f"benchmark_app {flags}").options)


@pytest.mark.parametrize(
    ("flags", "meant"),
    [
        ("-d GPU -b 1", {"batch": 1, "properties": {"ALLOW_AUTO_BATCHING": "NO"}}),
        ("-b 4 -data_shape [2,3]", {"batch": None, "properties": {}}),
        ("-b 4 -max_irate 2.5", {"rate": 2.5}),
        ("--batch 4 --target_dev GPU", {"batch": 4, "device": "GPU"}),
        (r"-m .\a\m.xml", {"model": str(Path("a/m.xml").absolute())}),
        ("-max_irate 0.0 -nthreads 0", {"rate": None, "threads": None}),
        ("-inference_only f", {"feed": "copy"}),
        ("-inference_only=N", {"feed": "copy"}),
        ("-data_shape [1,3] -inference_only", {"feed": "none"}),
        ("-use_device_mem=false", {"feed": "none"}),
        ("-use_device_mem", {"feed": "device"}),
        ("-infer_precision CPU:f32", {"precision": "f32"}),
        (
            "-d GPU -infer_precision CPU:bf16,GPU:f32 -nstreams GPU:3",
            {"precision": "f32", "streams": 3},
        ),
        (
            "-d AUTO:GPU, CPU -infer_precision CPU:f32",
            {"device": "AUTO:GPU,CPU", "precision": None},
        ),
        (
            "-nstreams -1 -pin NO -pc",
            {
                "properties": {
                    "NUM_STREAMS": "AUTO",
                    "ENABLE_CPU_PINNING": "NO",
                    "PERF_COUNT": "YES",
                }
            },
        ),
        (
            "-shape a[1, 3], b[1, 4] -d GPU, and it is slow",
            {"shape": "a[1, 3], b[1, 4]", "device": "GPU"},
        ),
        ("-m /my models/a b.xml is slow", {"model": str(Path("/my models/a b.xml").absolute())}),
        ("-ip u8 -iop ids:i32", {"input_type": "u8,ids[i32]"}),
        ("-m a.xml -extensions evil.so", {"extension": None}),
    ],
)
def test_flags_mean_what_they_mean_to_benchmark_app(flags, meant):
    settings = settings_of(flags)
    assert {name: getattr(settings, name) for name in meant} == meant


def test_what_is_left_out_is_said():
    pasted = parse_benchmark_app(
        "OMP=1 taskset -c 0 benchmark_app -m m.xml -niter 0 -d GPU is slow"
    )
    assert (pasted.iterations, pasted.not_honoured) == (
        None,
        ["OMP=1", "taskset", "'is slow'", "-niter 0"],
    )


def test_two_different_commands_are_never_merged():
    with pytest.raises(BadInputError, match="2 benchmark_app commands"):
        parse_benchmark_app(f"{PLAIN} -nireq 4\nbenchmark_app -m m.xml -d CPU")


def test_paths_follow_cd_and_variables_and_nothing_is_executed(tmp_path, home):
    (tmp_path / "a b").mkdir()
    config = {"CPU": {"PERFORMANCE_HINT": "LATENCY", "PERF_COUNT": True, "CACHE_DIR": "/x"}}
    (tmp_path / "a b/c.json").write_text(json.dumps(config))
    text = (
        f'cd "{tmp_path}" && cd a\\ b && benchmark_app -m m.xml -cdir $HOME/c -load_config c.json'
    )
    pasted = parse_benchmark_app(f"{text} -i $(touch {tmp_path}/ran) `touch {tmp_path}/ran`")
    settings = apply_options(Settings(), pasted.options)
    assert (settings.model, settings.cache_dir) == (str(tmp_path / "a b/m.xml"), f"{home}/c")
    assert (settings.hint, settings.properties) == ("latency", {"PERF_COUNT": "YES"})
    assert pasted.not_honoured == ["CACHE_DIR in its configuration"]
    assert not (tmp_path / "ran").exists()


@given(
    st.lists(
        st.sampled_from(
            [*"\\`^\"'$%#;&|<>=,.:[]() \n", "-m", "-d", "-b", "-pc", "2", "cd", "benchmark_app"]
        )
    )
)
def test_no_text_ends_in_anything_but_settings_or_a_refusal(pieces):
    try:
        assert settings_of("".join(pieces)).mode == "async"
    except BadInputError as error:
        assert str(error)  # noqa: PT017


@given(st.lists(st.text(st.characters(exclude_categories=["Cc", "Cs"])), min_size=1))
def test_our_quoting_gives_sh_the_same_words(words):
    assert shlex.split(shell_line(words)) == words


@posix_only
def test_our_quoting_expands_nothing_and_suits_cmd():
    words = ["a$HOME`id`&b", "%PATH%!", "x[1,3] y", "it's", '"', "\\"]
    said = subprocess.check_output(["bash", "-c", f"printf '%s\\n' {shell_line(words)}"], text=True)
    assert said.splitlines() == words
    assert shell_line(["-shape", "x[1,3]", "a b&c"]) == '-shape "x[1,3]" "a b&c"'
