"""The nearest benchmark_app command. It fills its inputs once, so it cannot show a feed."""

import shlex

from ovdiag.diagnosis.snippets.recipe import CACHE_FOLDER, Recipe
from ovdiag.settings.inputs import INPUT_TYPES
from ovdiag.settings.shapes import spell_shapes


def benchmark_app_command(recipe: Recipe) -> str:
    settings, inputs = recipe.settings, recipe.inputs
    types = {port.type for port in inputs}
    data_shapes = spell_shapes({port.name: port.data_shapes for port in inputs if port.dynamic})
    flags = {
        # Or a name that begins with a dash would be taken for a flag.
        "-m": f"./{recipe.file}",
        "-d": recipe.device,
        "-api": settings.mode,
        # It refuses streams or threads together with a hint.
        "-hint": "none" if settings.streams or settings.threads else settings.hint_in_use,
        "-nireq": recipe.requests if settings.mode == "async" else None,
        "-nstreams": settings.streams,
        "-nthreads": settings.threads,
        "-infer_precision": settings.precision,
        "-shape": recipe.reshapes and ",".join(port.name + port.shape for port in inputs),
        "-data_shape": data_shapes,
        # Left alone, it feeds u8 to image models, which is less work.
        "-ip": types.pop() if len(types) == 1 and types <= set(INPUT_TYPES) else None,
        "-cdir": settings.cache and CACHE_FOLDER,
        "-t": 10,
    }
    words = [str(word) for flag, value in flags.items() if value for word in (flag, value)]
    return shlex.join(["benchmark_app", *words])
