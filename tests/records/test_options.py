from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ovdiag.records.errors import BadInputError
from ovdiag.records.options import OPTIONS, apply_options, revalidate
from ovdiag.records.settings import Settings
from ovdiag.records.shapes import parse_shapes


def parsed(**texts):
    return apply_options(Settings(), texts.items())


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("device", " gpu.1 ", "GPU.1"),
        ("device", "gpu1", "GPU.1"),
        ("device", "auto: gpu, cpu", "AUTO:GPU,CPU"),
        ("precision", "FP16", "f16"),
        ("hint", "TPUT", "throughput"),
        ("streams", "AUTO", None),
        ("rate", "29,97 fps", 29.97),
        ("mode", "Async", "async"),
        ("cache", "on", True),
        ("model", "Builtin:Tiny", "builtin:tiny"),
    ],
)
def test_values_are_read_as_people_type_them(key, text, value):
    assert getattr(parsed(**{key: text}), key) == value


@pytest.mark.parametrize(
    ("key", "text", "complaint"),
    [
        ("batch", "0", "batch: '0' is not a whole number"),
        ("batch", "²", "not a whole number"),
        ("rate", "nan", "not a number above 0"),
        ("rate", "1,000", "not a number above 0"),
        ("feed", "zero", "not one of copy, shared"),
        ("property", "PERF_COUNT", "not KEY=VALUE"),
        ("shape", "1x3xbig", "'big' in the shape"),
        ("data_shape", "[1,?]", "a number for every dimension"),
        ("strems", "2", "Did you mean streams?"),
        ("model", "builtin:vgg", "Choose from tiny"),
    ],
)
def test_a_bad_value_is_named(key, text, complaint):
    with pytest.raises(BadInputError) as raised:
        parsed(**{key: text})
    assert complaint in str(raised.value)


def test_a_cache_folder_turns_the_cache_on_and_may_be_quoted(home):
    settings = parsed(cache_dir='"~/my cache"')
    assert (settings.cache, Path(settings.cache_dir)) == (True, home / "my cache")


@pytest.mark.parametrize("text", ["1x3x8", "[1, 3, 8]", "(1,3,8)", "1×3×8", "1 3 8", "'[1,3,8]'"])
def test_spellings_of_a_shape(text):
    assert parse_shapes(text) == {"": [("1", "3", "8")]}


def test_named_and_changing_shapes():
    assert parse_shapes("x:0[1,-1], mask[1,8][1,2..9]") == {
        "x:0": [("1", "?")],
        "mask": [("1", "8"), ("1", "2..9")],
    }


dimensions = st.lists(st.integers(1, 9999), min_size=1, max_size=5)
names = st.from_regex(r"[a-z_][a-z0-9_./]{0,6}(:0)?", fullmatch=True)


@given(st.dictionaries(names, dimensions, min_size=1), st.sampled_from(["x", ",", ", ", " × "]))
def test_any_shapes_read_back_in_any_spelling(shapes, between):
    text = ", ".join(f"{name}[{between.join(map(str, shape))}]" for name, shape in shapes.items())
    assert parse_shapes(text) == {name: [tuple(map(str, shape))] for name, shape in shapes.items()}


@given(st.from_regex(r"[A-Za-z_]{1,9}", fullmatch=True), st.from_regex(r"[!-~]+", fullmatch=True))
def test_a_property_keeps_its_value_whole(key, value):
    assert parsed(property=f" {key} = {value}").properties == {key.upper(): value}


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        ("a.npy", [("", "a.npy")]),
        ("ids=0..99", [("ids", "0..99")]),
        ("x:0:a.bin,mask:b.bin", [("x:0", "a.bin"), ("mask", "b.bin")]),
        ("x = Ones", [("x", "ones")]),
    ],
)
def test_spellings_of_an_input(text, entries):
    found = (entry.split("=") for entry in parsed(input=text).inputs)
    assert [(name, Path(values).name) for name, values in found] == entries


@given(st.sampled_from([option.key for option in OPTIONS]), st.text() | st.text("[]1x,.?a= "))
def test_any_text_is_refused_plainly_or_survives_a_round_trip(key, text):
    try:
        settings = apply_options(Settings(), [(key, text)])
    except BadInputError:
        return
    assert revalidate(settings) == settings
