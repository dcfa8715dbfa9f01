"""The nearest benchmark_app command. It fills its inputs once, so it cannot show a feed."""

import shlex

from ovdiag.diagnosis.snippets.recipe import CACHE_FOLDER, Recipe
from ovdiag.settings import NO_AUTO_BATCH
from ovdiag.settings.inputs import INPUT_TYPES
from ovdiag.settings.shapes import spell_shapes


def benchmark_app_command(recipe: Recipe) -> str:
    """Empty where it cannot do the same: it resets no state, and reads no brackets in a name."""
    settings, inputs = recipe.settings, recipe.inputs
    types = {port.type for port in inputs}
    shapes = {port.name: port.shape for port in inputs if recipe.reshapes}
    data_shapes = {p.name: spell_shapes({"": p.data_shapes}) for p in inputs if p.dynamic}
    layouts = {port.name: f"[{port.layout}]" for port in inputs if settings.layout and port.layout}
    unreadable = any(set(name) & set("[],") for name in shapes | data_shapes | layouts)
    if recipe.stateful or (unreadable and len(inputs) > 1):
        return ""

    def by_input(values: dict[str, str]) -> str:
        return ",".join(("" if unreadable else name) + value for name, value in values.items())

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
        # Any batch that is given turns its automatic batching off.
        "-b": NO_AUTO_BATCH.items() <= settings.properties.items() and (settings.batch or 1),
        "-shape": by_input(shapes),
        "-data_shape": by_input(data_shapes),
        "-layout": by_input(layouts),
        # Left alone, it feeds u8 to image models, which is less work.
        "-ip": types.pop() if len(types) == 1 and types <= set(INPUT_TYPES) else None,
        "-cdir": settings.cache and CACHE_FOLDER,
        "-t": 10,
    }
    words = [str(word) for flag, value in flags.items() if value for word in (flag, value)]
    return shlex.join(["benchmark_app", *words])
