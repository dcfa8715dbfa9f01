"""Takes measurements for checks and comparisons: engines, time, alternation and statistics."""
