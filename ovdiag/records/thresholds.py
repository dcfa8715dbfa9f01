"""Thresholds that several rules share. One that a single rule uses stands in that rule."""

# A loss that a user would feel and a customer would ask about, and five times what two identical
# processes differ by.
PROBLEM_LOSS = 0.15
# Two processes differ by up to 3%, so advice needs a clear step beyond that.
WORTHWHILE_SPEEDUP = 1.05
# The same, as a share of the time.
WORTH_SAVING = 1 - 1 / WORTHWHILE_SPEEDUP
# A change that costs latency, memory or accuracy must bring more.
WORTH_A_PRICE = 1.1
# A gain that is unproven and at most this is a near tie. Whichever way it lies, it is no problem.
NEAR_TIE_SPEEDUP = 1 / (1 - PROBLEM_LOSS)
# A stage that takes this much of a frame leaves no more than that to gain elsewhere.
FILLING_SHARE = 1 - PROBLEM_LOSS
# Differences in outputs, as a share of their size. Another order of f32 sums stays below this.
SAME_DIFFERENCE = 0.001
# f16 keeps three digits and bf16 two, and a deep network compounds the rounding to a few percent.
ROUNDING_DIFFERENCE = 0.05
# No rounding explains outputs that are a quarter off.
WRONG_DIFFERENCE = 0.25
# Prices below these are not worth a sentence.
NOTABLE_LATENCY_RISE = 1.15
NOTABLE_CORES = 0.5
NOTABLE_MEMORY_BYTES = 20 * 2**20


def is_within_rounding(difference: float | None) -> bool:
    """False for outputs that were not compared."""
    return difference is not None and difference <= ROUNDING_DIFFERENCE
