"""The search for the most cameras, and what is said to give out."""

import csv
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ovdiag.features.capacity import rules as cameras
from ovdiag.features.capacity import words
from ovdiag.features.capacity.job import CapacityJob
from ovdiag.features.capacity.sources import Sources
from ovdiag.features.capacity.tables import cameras_table, steps_table
from ovdiag.records.capacity import CameraFigures, Capacity, Step, Way
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.settings.sources import MOST_CAMERAS
from ovdiag.storage.csv_format import to_csv
from tests.reports import lead_view

GOOD = Step(4, True, 0.0, 30.0)
DROPPING = Step(5, False, 0.2, 90.0)


def found_with(failed, device="CPU", **more):
    own = Settings("a.xml", device)
    fields = {"sources": ("a.mp4",), "usable_cores": 4, "fps": 15, "finished": True} | more
    steps, ways = (GOOD, failed), (Way(own, 2, 2),)
    return Capacity(own, most_cameras=4, steps=steps, ways=ways, best_way=0, **fields)


@given(st.integers(0, MOST_CAMERAS), st.integers(1, MOST_CAMERAS))
def test_the_search_finds_the_most_from_any_estimate_and_repeats_no_count(truth, estimate):
    steps = []
    while number := cameras.next_count(steps, 0, estimate):
        steps.append(Step(number, number <= truth))
        assert len(steps) <= 17
    assert cameras.bracket(steps, 0) == (truth, truth + 1)
    assert len({step.cameras for step in steps}) == len(steps)


def test_a_failed_long_run_overrules_short_ones():
    steps = [Step(4, True), Step(6, True), Step(5, False, is_confirmation=True)]
    assert cameras.bracket(steps, 0) == (4, 5)


@pytest.mark.parametrize(
    ("changed", "holds"),
    [
        ({}, True),
        ({"dropped_share": 0.009}, True),
        ({"dropped_share": 0.01}, False),
        ({"dropped_share": None}, False),
        ({"latency_ms": None}, False),
        ({"latency_rise_ms": 40.0}, False),
        ({"latency_ms": 51.0}, False),
    ],
)
def test_a_count_holds_only_on_whole_figures_within_the_limits(changed, holds):
    asked = Capacity(Settings(), 15, max_latency_ms=50)
    assert cameras.holds(replace(GOOD, **changed), asked) is holds


@pytest.mark.parametrize(
    ("device", "figures", "limit"),
    [
        ("GPU", {"cpu_cores": 3.9, "decode_cores": 3.0}, "decoding"),
        ("GPU", {"cpu_cores": 3.9, "decode_cores": 1.0, "prepare_cores": 2.5}, "preparing"),
        ("GPU", {"cpu_cores": 1.0, "calls_in_flight": 2.0}, "device"),
        ("GPU", {"cpu_cores": 3.9, "decode_cores": 0.5, "calls_in_flight": 2.0}, "device"),
        ("GPU", {"cpu_cores": 1.2, "decode_cores": 1.0, "busiest_camera_share": 1}, "decoding"),
        ("CPU", {"cpu_cores": 3.9, "decode_cores": 0.4}, "device"),
        ("CPU", {"cpu_cores": 3.9, "decode_cores": 1.0, "prepare_cores": 0.9}, "cpu"),
        ("CPU", {"cpu_cores": 1.0, "other_cores": 3.0}, "cpu"),
        ("CPU", {"cpu_cores": 1.0}, None),
        ("CPU", {"dropped_share": 0.0}, "latency"),
    ],
)
def test_what_gives_out_is_what_was_full(device, figures, limit):
    assert cameras.limit_of(found_with(replace(DROPPING, **figures), device)) == limit


@pytest.mark.parametrize(("rise_ms", "holds"), [(160.0, False), (40.0, True)])
def test_slow_cameras_that_overload_the_device_by_a_fiftieth_do_not_hold(rise_ms, holds):
    step = Step(17, False, 0.0, 295.0, seconds=12, latency_rise_ms=rise_ms)
    assert cameras.holds(step, Capacity(Settings(), 2)) is holds


def test_the_box_is_not_blamed_for_our_own_loop():
    found = found_with(replace(DROPPING, cpu_cores=1.1), sources=(), fps=1000, cameras=9)
    found = replace(found, limit=cameras.limit_of(found), holds=False)
    assert words.verdict(Report(capacity=found)).startswith("Not known: ovdiag itself")


@pytest.mark.parametrize(("seconds", "cause"), [(600, "The box may be heating"), (3, "Another")])
def test_a_slowdown_is_reported_and_only_a_long_one_suggests_heat(seconds, cause):
    step = replace(GOOD, is_confirmation=True, slowdown=1.4, seconds=seconds)
    (alert,) = words.alerts(Report(capacity=found_with(step, is_confirmed=True)))
    assert alert.startswith(f"During a run of {seconds} s, calls became 40% slower. {cause}")


@pytest.mark.parametrize(("limit", "start"), [(None, "Not known"), ("cpu", "This box cannot")])
def test_a_box_that_drops_frames_with_room_to_spare_gets_no_flat_zero(limit, start):
    found = found_with(replace(DROPPING, cameras=1, is_confirmation=True), limit=limit)
    assert words.verdict(Report(capacity=replace(found, most_cameras=0))).startswith(start)


@pytest.mark.parametrize(("asked", "start"), [(2, "Yes, in a short run"), (5, "It held 4")])
def test_a_stopped_search_gives_the_yes_that_it_has(asked, start):
    found = found_with(DROPPING, finished=False, cameras=asked, max_latency_ms=50)
    said = words.verdict(Report(capacity=found))
    assert (said.startswith(start), "within 50 ms" in said) == (True, True)


def test_a_second_try_is_marked():
    found = found_with(DROPPING)
    found = replace(found, steps=(*found.steps, DROPPING))
    assert [row[0] for row in steps_table(found).rows] == ["4", "5", "5, again"]


def test_a_slow_camera_is_named_with_its_rate_and_has_a_row_in_the_csv():
    slow = CameraFigures(0, 10.0, 0.0, 5.0, 6.0, 0.1, "slow")
    report = Report(capacity=found_with(replace(DROPPING, each=(slow,))))
    assert words.alerts(report)[0].endswith("It sent 10 fps, and 15 were asked for.")
    (row,) = csv.DictReader(to_csv(report).splitlines())
    assert [row[key] for key in ("cameras", "camera", "fps", "trouble")] == [
        "5",
        "1",
        "10.0",
        "slow",
    ]


def confirmed(counts, long_run):
    """Short runs have held these counts. `long_run` gives the figures of a long one."""
    short = tuple(replace(GOOD, cameras=number) for number in counts)
    found = found_with(DROPPING, sources=(), fps=2)
    search = CapacityJob(replace(found, steps=short, most_cameras=max(counts)))

    def serve(sources, *_):
        each = (CameraFigures(None, 2.0, 0.0, 1.0, 1.0, None),) * len(sources)
        return replace(long_run(len(sources)), cameras=len(sources), each=each)

    search._servers, search._tell = [SimpleNamespace(serve=serve)], lambda _: None
    search._confirm()
    return search._found


def test_the_count_that_is_confirmed_is_the_answer():
    found = confirmed(
        (16, 17, 18), lambda number: replace(GOOD if number <= 16 else DROPPING, calls_in_flight=2)
    )
    answer = found.answer_step
    assert (answer.cameras, answer.is_confirmation, found.is_confirmed) == (16, True, True)


@pytest.mark.parametrize(("calls_in_flight", "tried"), [(0.2, [5, 5]), (2.0, [5, 4])])
def test_a_long_run_is_repeated_only_if_it_failed_with_nothing_full(calls_in_flight, tried):
    runs = iter([replace(DROPPING, calls_in_flight=calls_in_flight), GOOD])
    found = confirmed((4, 5), lambda _: next(runs))
    assert [step.cameras for step in found.steps if step.is_confirmation] == tried
    assert (found.most_cameras, found.is_confirmed) == (tried[-1], True)


def test_a_camera_that_plays_a_recording_is_not_called_live():
    names = ("rtsp://yard/1", "gate.mp4")
    sources = Sources(Capacity(Settings(), 2, sources=names))
    sources._files = {0: "recorded.mkv", 1: "gate.mp4"}
    step = sources.named_in(replace(GOOD, each=(CameraFigures(None, 2, 0, 1, 1, None),) * 4))
    table = cameras_table(replace(found_with(DROPPING, sources=names), steps=(step,)))
    assert ["recording of" in row[0] for row in table.rows] == [False, False, True, False]


@pytest.mark.parametrize(("decoder", "is_said"), [("software", False), ("hardware", True)])
def test_a_hardware_decoder_without_a_video_is_said_to_be_unused(decoder, is_said):
    found = replace(found_with(DROPPING, sources=()), settings=Settings("a.xml", decoder=decoder))
    assert ("decoder was not used" in words.decoding_sentence(found)) == is_said


@pytest.mark.parametrize(
    ("changed", "rates"),
    [
        ({"camera_fps": 25}, ", decoded at 25 fps and inferred at 5 fps."),
        (
            {"camera_fps": 29.97, "source_fps": (29.97, 15)},
            ", decoded at 15 to 29.97 fps and inferred at 5 fps.",
        ),
        ({"sources": ()}, " at 5 fps, not counting their decoding."),
    ],
)
def test_the_headline_says_what_was_decoded(changed, rates):
    found = found_with(DROPPING, fps=5, **changed)
    assert words.verdict(Report(capacity=found)) == f"This box takes 4 cameras{rates}"


@pytest.mark.parametrize(("failed_cores", "race_cores"), [(1.1, None), (0.0, 1.1)])
def test_the_headline_names_a_disturbed_box(failed_cores, race_cores):
    found = found_with(replace(DROPPING, other_cores=failed_cores), race_other_cores=race_cores)
    assert words.verdict(Report(capacity=found)).endswith("used 1.1 cores, so it may take more.")


@pytest.mark.parametrize(
    ("decode_cores", "advice"),
    [(1.0, "5 cameras would fit if inferred at about 3.6 fps."), (3.5, "Decode in")],
)
def test_a_lower_rate_is_not_said_to_save_decoding(decode_cores, advice):
    held = replace(GOOD, fps=20, cpu_cores=4, decode_cores=decode_cores)
    found = found_with(DROPPING, fps=5, camera_fps=25, limit="decoding")
    assert words.what_helps(replace(found, steps=(held, DROPPING))).startswith(advice)


def test_the_command_measures_the_same_again():
    named = {"camera_fps": 25, "keeps_mode": True, "confirm_s": 600}
    found = found_with(DROPPING, sources=("a.mp4", "b.mp4"), fps=5, **named)
    found = replace(found, settings=replace(found.settings, source="a.mp4"))
    assert " ".join(lead_view(Report(capacity=found)).command) == (
        "capacity ./a.xml --device=CPU --source YOUR_VIDEO --source YOUR_VIDEO --mode=sync "
        "--fps=5 --camera-fps=25 --seconds=600"
    )
    assert (
        "--camera-fps=25"
        not in lead_view(Report(capacity=replace(found, source_fps=(25, 25)))).command
    )
