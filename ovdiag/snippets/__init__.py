"""A fix as small whole programs, which run in the folder that holds the model."""

from dataclasses import replace

from ovdiag.records.finding import SPEED, Fix
from ovdiag.records.optimization import Optimization
from ovdiag.records.run import Run
from ovdiag.settings import Settings, differences, leaves_surfaces
from ovdiag.settings.language import as_generated
from ovdiag.settings.sources import HOST
from ovdiag.snippets.benchmark_app import benchmark_app_command
from ovdiag.snippets.cpp import cpp_program
from ovdiag.snippets.cpp_surfaces import surfaces_in_cpp
from ovdiag.snippets.genai import genai_in_cpp, genai_in_python
from ovdiag.snippets.python import python_program
from ovdiag.snippets.recipe import Recipe
from ovdiag.snippets.video import video_program
from ovdiag.views.advice import steps


def make_fix(kind: str, before: Settings, after: Settings, shown_by: Run, summary: str = "") -> Fix:
    """`shown_by` is a run of the fixed model, which knows its inputs and what took effect."""
    summary = summary or steps(before, after) or "compile once and reuse the request"
    recipe = Recipe.of(after, shown_by, summary)
    if shown_by.is_language:
        recipe = Recipe.of(as_generated(after), shown_by, summary)
        return Fix(kind, after, summary, genai_in_python(recipe), genai_in_cpp(recipe))
    if recipe.takes_surfaces:
        return Fix(kind, after, summary, video_program(recipe), surfaces_in_cpp(recipe))
    changes_video = differences(before, after).keys() & {"prepare", "decode", "decoder"}
    if after.source and (
        changes_video or recipe.decodes_by_vaapi or leaves_surfaces(before, after)
    ):
        # C++ has no usual decoder, and benchmark_app decodes nothing.
        return Fix(kind, after, summary, video_program(recipe))
    python = video_program(recipe) if _suits_opencv(recipe) else python_program(recipe)
    return Fix(kind, after, summary, python, cpp_program(recipe), benchmark_app_command(recipe))


def _suits_opencv(recipe: Recipe) -> bool:
    """Says whether a loop over a video's frames shows the whole fix."""
    is_one_picture = [port.is_picture for port in recipe.inputs] == [True] and recipe.batch == 1
    is_from_arrays = recipe.feed != "host" and recipe.settings.prepare == HOST
    return bool(recipe.settings.source) and is_one_picture and is_from_arrays


def plan_fix(asked: Optimization, after: Settings, shown_by: Run, summary: str) -> Fix:
    fix = make_fix(SPEED, asked.settings, after, shown_by, summary)
    if asked.reads_pictures and asked.pixels.is_known:
        return replace(fix, python=video_program(Recipe.of(after, shown_by, summary)))
    return fix


def example_for(asked: Optimization, shown_by: Run, summary: str) -> str:
    """Returns the code that goes with a saved model. It prepares frames only in a stated way."""
    recipe = replace(Recipe.of(shown_by.settings, shown_by, summary), is_beside_model=True)
    if shown_by.is_language:
        return genai_in_python(replace(recipe, settings=as_generated(recipe.settings)))
    is_stated = asked.reads_pictures and asked.pixels.is_known
    return video_program(recipe) if is_stated else python_program(recipe)
