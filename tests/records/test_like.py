import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ovdiag.errors import BadInputError
from ovdiag.settings.like import parse_benchmark_app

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
    pasted = parse_benchmark_app("benchmark_app \u2013m \u201cm.xml\u201d -pin NO -pc -niter 7")
    assert dict(pasted.options) == {
        "device": "CPU",
        "mode": "async",
        "feed": "none",
        "model": "m.xml",
    }
    assert (pasted.not_honoured, pasted.iterations) == (["-pin NO", "-pc"], "7")


@pytest.mark.parametrize(
    ("command", "complaint"), [("hello", "no benchmark_app flag"), ("-m", "no value")]
)
def test_what_is_no_command_is_refused(command, complaint):
    with pytest.raises(BadInputError, match=complaint):
        parse_benchmark_app(command)
