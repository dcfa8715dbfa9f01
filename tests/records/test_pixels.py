"""How pixels are prepared: what the flags mean, and how a frame gets the input's size."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ovdiag.errors import BadInputError
from ovdiag.settings import Settings
from ovdiag.settings.options import apply_options
from ovdiag.settings.pixels import PRESETS, RESIZES, Pixels, fit, pixels_in_use

STATED = Pixels(scale=(255.0,), is_rgb=True, resize="letterbox", stated_by="model")
SIDES = st.tuples(st.integers(1, 4000), st.integers(1, 4000))


def in_use(stated=None, **flags):
    return pixels_in_use(apply_options(Settings(), flags.items()), stated or Pixels())


def test_nothing_is_assumed_and_a_resize_alone_states_no_values():
    assert not in_use().is_known
    assert not in_use(resize="crop").is_known
    assert in_use(pixels="raw").is_known


def test_the_model_states_what_the_user_does_not():
    assert in_use(STATED) == STATED
    assert in_use(STATED, resize="crop").resize == "crop"
    own = in_use(STATED, pixels="raw")
    assert (own.scale, own.is_rgb, own.resize, own.stated_by) == ((), False, "letterbox", "user")


@pytest.mark.parametrize(
    ("mean", "scale"),
    [
        ("0.485,0.456,0.406", "0.229,0.224,0.225"),
        ("[0.485, 0.456, 0.406]", "(0.229, 0.224, 0.225)"),
        ("123.675 116.28 103.53", "58.395 57.12 57.375"),
    ],
)
def test_a_model_cards_numbers_mean_the_same_in_either_range(mean, scale):
    found = in_use(rgb="on", mean=mean, scale=scale)
    assert found.mean == pytest.approx(PRESETS["imagenet"].mean)
    assert found.scale == pytest.approx(PRESETS["imagenet"].scale)


@pytest.mark.parametrize(
    ("flags", "mean", "scale"),
    [
        ({"mean": "0.5", "scale": "0.5"}, (127.5,), (127.5,)),
        ({"mean": "0.5"}, (127.5,), (255.0,)),
        ({"mean": "104,117,123", "scale": "1"}, (104, 117, 123), (1,)),
        ({"mean": "0", "scale": "255"}, (0,), (255,)),
    ],
)
def test_other_usual_numbers(flags, mean, scale):
    assert (in_use(**flags).mean, in_use(**flags).scale) == (mean, scale)


@pytest.mark.parametrize(("mean", "scale"), [("0.485", "58.4"), ("123.7", "0.229")])
def test_numbers_of_two_ranges_are_refused(mean, scale):
    with pytest.raises(BadInputError, match="Give both for the same range"):
        in_use(mean=mean, scale=scale)


@given(SIDES, SIDES, st.sampled_from(RESIZES))
def test_a_fitted_frame_has_the_inputs_size_and_stays_inside_the_frame(frame, wanted, resize):
    how = fit(frame, wanted, resize)
    left, top, right, bottom = how.pads
    assert (left + how.size[0] + right, top + how.size[1] + bottom) == wanted
    assert min(how.pads) >= 0
    assert 0 <= how.box[0] < how.box[2] <= frame[0]
    assert 0 <= how.box[1] < how.box[3] <= frame[1]


def test_each_way_to_resize_a_wide_frame():
    assert fit((640, 360), (320, 320), "letterbox").pads == (0, 70, 0, 70)
    assert fit((640, 360), (320, 320), "pad").pads == (0, 0, 0, 140)
    assert fit((640, 360), (320, 320), "crop").box == (140, 0, 500, 360)


@pytest.mark.parametrize("flags", [{"rgb": True}, {"rgb": True, "mean": "0,0,0", "scale": "1,1,1"}])
def test_flags_that_leave_the_range_open_state_nothing(flags):
    assert not pixels_in_use(Settings(**flags), Pixels()).is_known
    assert pixels_in_use(Settings(**flags), STATED) == STATED
    raw = pixels_in_use(Settings(**flags, pixels="raw"), STATED)
    assert (raw.is_rgb, raw.is_scaled, raw.stated_by) == (True, False, "user")
