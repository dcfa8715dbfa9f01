"""A fix as small whole programs, which run in the folder that holds the model."""

from ovdiag.diagnosis.snippets.benchmark_app import benchmark_app_command
from ovdiag.diagnosis.snippets.cpp import cpp_program
from ovdiag.diagnosis.snippets.python import python_program
from ovdiag.diagnosis.snippets.recipe import Recipe
from ovdiag.diagnosis.snippets.video import video_program
from ovdiag.records.finding import Fix
from ovdiag.records.optimization import Pixels
from ovdiag.records.run import Run
from ovdiag.settings import Settings, differences
from ovdiag.wording.advice import steps


def make_fix(
    kind: str,
    before: Settings,
    after: Settings,
    shown_by: Run,
    summary: str = "",
    pixels: Pixels | None = None,
) -> Fix:
    """`shown_by` is a run of the fixed model, which knows its inputs and what took effect.

    `pixels` is what must still be done to a video's pixels, where that is known.
    """
    summary = summary or steps(before, after) or "compile once and reuse the request"
    recipe = Recipe.of(after, shown_by, summary)
    if after.source and differences(before, after).keys() & {"prepare", "decode"}:
        # C++ has no usual decoder, and benchmark_app decodes nothing.
        return Fix(kind, after, summary, video_program(recipe, pixels))
    programs = (python_program(recipe), cpp_program(recipe), benchmark_app_command(recipe))
    return Fix(kind, after, summary, *programs)
