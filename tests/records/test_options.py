from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ovdiag.errors import BadInputError
from ovdiag.settings import Settings, further_settings
from ovdiag.settings.inputs import parse_by_input, spell_by_input
from ovdiag.settings.options import OPTIONS, apply_options, revalidate
from ovdiag.settings.parsing import parse_milliseconds, parse_seconds
from ovdiag.settings.repeating import safe_to_repeat
from ovdiag.settings.shapes import parse_shapes, spell_shapes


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
        ("rate", "1,000", 1000),
        ("rate", "30000/1001", 30000 / 1001),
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
        ("rate", "29,970", "could be 29970 or 29.970"),
        ("rate", "30/0", "not a number above 0"),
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


any_names = st.text(min_size=1) | st.text("a0[](){},;:= '\"\\\n", min_size=1)


@given(st.dictionaries(any_names, st.lists(dimensions, min_size=1, max_size=3), min_size=1))
def test_shapes_read_back_under_any_name(shapes):
    expected = {name: [tuple(map(str, shape)) for shape in each] for name, each in shapes.items()}
    assert parse_shapes(parsed(data_shape=spell_shapes(shapes)).data_shape) == expected


@given(st.dictionaries(any_names, st.sampled_from(["u8", "f32"]), min_size=1))
def test_types_read_back_under_any_name(types):
    assert parse_by_input(parsed(input_type=spell_by_input(types)).input_type) == types


def test_quotes_around_the_whole_text_are_no_part_of_a_name():
    assert (
        list(parse_shapes('"a b[1],c(2)"')) == list(parse_by_input('"a b[N],c:N"')) == ["a b", "c"]
    )
    assert parse_shapes("""'"x[0]"=(1,2)'""") == {"x[0]": [("1", "2")]}
    assert parse_by_input('"a,b":u8, c:f32') == {"a,b": "u8", "c": "f32"}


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


@pytest.mark.parametrize(
    ("typed", "source"),
    [
        ("0", "/dev/video0"),
        ("BUILTIN:Clip", "builtin:clip"),
        ("'RTSP://me:p@ss@10.0.0.2/a?b=C'", "rtsp://me:p@ss@10.0.0.2/a?b=C"),
        ("file:///videos/a%20b.mp4", str(Path("/videos/a b.mp4").absolute())),
        ("rtsp://me:a/b#c?@cam:554/a", "rtsp://me:a%2Fb%23c%3F@cam:554/a"),
        ("rtsp://cam:554/a@b", "rtsp://cam:554/a@b"),
        ("", None),
    ],
)
def test_sources_as_people_type_them(typed, source):
    assert apply_options(Settings(), [("source", typed)]).source == source


@pytest.mark.parametrize(
    "typed", ["http://10.0.0.2/a.mjpg", "rtsp://", "builtin:tiny", "me:s3cr3t@cam/a"]
)
def test_other_sources_are_refused(typed):
    with pytest.raises(BadInputError, match=r"^source: (?!.*s3cr3t)"):
        apply_options(Settings(), [("source", typed)])


def test_a_further_model_may_name_its_device_and_have_an_at_in_its_path():
    typed = ("builtin:tiny@gpu1", "/a@b/m.xml", "/m@2.xml@AUTO:GPU,CPU")
    settings = apply_options(Settings(device="NPU"), [("also", entry) for entry in typed])
    found = [(Path(each.model).name, each.device) for each in further_settings(settings)]
    assert found == [("builtin:tiny", "GPU.1"), ("m.xml", "NPU"), ("m@2.xml", "AUTO:GPU,CPU")]


def test_a_report_cannot_start_a_program_or_contact_a_camera():
    also = ("builtin:tiny@/tmp/plugin.so", "//share/m.xml@CPU", "builtin:tiny@CPU")
    theirs = Settings(python="/tmp/program", source="rtsp://10.0.0.2/a", also=also)
    safe, left_out = safe_to_repeat(theirs)
    assert safe == Settings(also=("builtin:tiny@CPU",))
    assert left_out == ["python", "source", "other models"]


@pytest.mark.parametrize(
    ("text", "seconds", "milliseconds"),
    [
        ("20", 20, 20),
        ("20s", 20, 20_000),
        ("0.12 s", 0.12, 120),
        ("500ms", 0.5, 500),
        ("2min", 120, 120_000),
    ],
)
def test_a_time_may_have_its_unit(text, seconds, milliseconds):
    assert parse_seconds(text) == pytest.approx(seconds)
    assert parse_milliseconds(text) == pytest.approx(milliseconds)
