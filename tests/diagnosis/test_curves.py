import random

import pytest

from ovdiag.measuring.curves import fit_batch_curve, lasting_growth, saving_per_call

# ResNet on a Tesla K40m, as published in PaddlePaddle's pull request 9043.
BATCHES = [1, 2, 4, 8, 16, 32, 64, 128, 256]
WITH_CLONE = [1048.01, 1081.18, 1041.19, 1135.8, 1222.75, 1658.94, 2339.08, 4478.58, 8556.82]
WITHOUT = [866.048, 852.3, 858.021, 987.86, 1115.01, 1556.01, 2232.87, 4375.75, 8443.42]


@pytest.mark.parametrize("times", [WITH_CLONE, WITHOUT])
def test_the_published_table_has_its_knee_at_16(times):
    curve = fit_batch_curve(BATCHES, times)
    assert (curve.knee, curve.full) == (16, 64)
    assert curve.per_frame == pytest.approx(30, abs=2)
    assert curve.fixed == pytest.approx(times[0] - 30, abs=2)


def test_the_published_table_saves_a_fixed_amount_per_call():
    saving = saving_per_call(WITH_CLONE, WITHOUT)
    assert 100 <= saving.low <= saving.median <= saving.high <= 230


def test_a_device_that_is_full_at_once_has_no_knee_and_no_fixed_cost():
    curve = fit_batch_curve([1, 2, 4, 8], [10, 20, 40, 80])
    assert (curve.knee, curve.full, curve.fixed, curve.per_frame) == (1, 1, 0, 10)


@pytest.mark.parametrize("seed", range(20))
def test_spikes_steps_and_plateaus_are_no_leak_but_a_leak_under_spikes_is(seed):
    chance = random.Random(seed)
    spikes = [46 * (chance.random() < 0.25) for _ in range(19)]
    assert lasting_growth([100 + spike for spike in spikes]) == 0
    assert lasting_growth([100] * 9 + [160] * 10) == 0
    assert lasting_growth([min(20 * cycle, 150) for cycle in range(19)]) == 0
    assert lasting_growth([30 * cycle + spike for cycle, spike in enumerate(spikes)]) > 20
