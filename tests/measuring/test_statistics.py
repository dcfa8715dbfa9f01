"""Made-up series, judged as the alternation judges real ones."""

import math
import random
from collections import Counter

import pytest

from ovdiag.measuring.statistics import PROCESS_SPREAD, estimate, is_clear, log_speedups

WEATHER = {
    "calm": lambda chance, tick: 1.0,
    "drift": lambda chance, tick: 1 + 0.01 * tick,
    "spikes": lambda chance, tick: 2.0 if chance.random() < 0.05 else 1.0,
    "step": lambda chance, tick: 1.4 if tick > 12 else 1.0,
}
TRIALS = 1000


def judged(seed, speedup, weather, pairs=14, noise=0.03, stop_early=False, spread=0.0):
    chance, times = random.Random(seed), {"a": [], "b": []}
    speedup *= math.exp(chance.gauss(0, spread))
    for pair in range(pairs):
        for turn, side in enumerate(chance.sample("ab", 2)):
            time = WEATHER[weather](chance, 2 * pair + turn) * math.exp(chance.gauss(0, noise))
            times[side].append(time / speedup if side == "b" else time)
        if stop_early and is_clear(log_speedups(times["a"], times["b"], False)):
            break
    return estimate(times["a"], times["b"], more_is_faster=False), len(times["a"])


def verdicts(*arguments, **options):
    return Counter(judged(seed, *arguments, **options)[0].verdict for seed in range(TRIALS))


@pytest.mark.parametrize("noise", [0.03, 0.15])
@pytest.mark.parametrize("stop_early", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("weather", WEATHER)
def test_identical_settings_are_rarely_called_different(weather, stop_early, noise):
    found = verdicts(1.0, weather, stop_early=stop_early, noise=noise)
    assert found["faster"] + found["slower"] <= 0.06 * TRIALS


@pytest.mark.parametrize("weather", WEATHER)
def test_a_tenth_is_found_and_never_the_wrong_way(weather):
    found = verdicts(1.1, weather)
    assert (found["faster"] >= 0.85 * TRIALS, found["slower"]) == (True, 0)


@pytest.mark.parametrize("pairs", [6, 14, 52])
def test_the_interval_holds_the_truth_95_times_in_100(pairs):
    found = [judged(seed, 1.3, "spikes", pairs, spread=PROCESS_SPREAD)[0] for seed in range(TRIALS)]
    assert 0.93 <= sum(each.low <= 1.3 <= each.high for each in found) / TRIALS < 1


def test_a_sure_but_small_difference_is_the_same():
    assert estimate([1.02] * 24, [1.0] * 24, False, starts=(0, 6, 12, 18)).verdict == "same"


def test_a_plain_difference_stops_early():
    found, pairs = judged(1, 3.0, "calm", stop_early=True)
    assert (found.verdict, pairs < 6) == ("faster", True)


def test_too_few_pairs_give_no_verdict():
    found = estimate([1, 1], [5, 5], more_is_faster=True)
    assert (found.speedup, found.low, found.verdict) == (pytest.approx(5), None, "inconclusive")


def test_processes_that_differ_more_than_usual_widen_the_interval():
    def holds(seed):
        chance = random.Random(seed)
        lucks = [chance.gauss(0, 0.04) for _ in range(4)]
        b = [math.exp(luck + chance.gauss(0, 0.03)) for luck in lucks for _ in range(20)]
        found = estimate([1.0] * 80, b, False, starts=(0, 20, 40, 60))
        return found.low <= 1 <= found.high

    assert sum(map(holds, range(300))) >= 0.93 * 300
