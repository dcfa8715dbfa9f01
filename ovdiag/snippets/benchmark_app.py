"""The nearest benchmark_app command. It fills its inputs once, so it cannot show a feed."""

from ovdiag.settings import NO_AUTO_BATCH
from ovdiag.settings.inputs import INPUT_TYPES
from ovdiag.settings.shapes import spell_shapes
from ovdiag.settings.tuning import only_tunes
from ovdiag.snippets.recipe import CACHE_FOLDER, Recipe
from ovdiag.views.figures import listed, printable
from ovdiag.views.quoting import shell_line

_CONFIG_FILE = "config.json"


def benchmark_app_command(recipe: Recipe) -> str:
    """Empty where it cannot do the same: it resets no state, and reads no brackets in a name."""
    settings, of_inputs = recipe.settings, _input_flags(recipe)
    if recipe.stateful or of_inputs is None:
        return ""
    config = {key: value for key, value in settings.properties.items() if only_tunes(key, value)}
    lacking = [f"the property {key}" for key in settings.properties if key not in config]
    # Any batch that is given turns its automatic batching off.
    says_batch = NO_AUTO_BATCH.items() <= config.items() and recipe.inputs[0].is_picture
    says_batch = says_batch and "N" in recipe.inputs[0].sizes
    if says_batch:
        config = {key: value for key, value in config.items() if key not in NO_AUTO_BATCH}
    is_library = bool(settings.extension and not settings.extension.isidentifier())
    if settings.extension and not is_library:
        lacking.append("the extension")
    flags = {
        # Or a name that begins with a dash would be taken for a flag.
        "-m": f"./{recipe.file}",
        "-d": recipe.device,
        **_request_flags(recipe),
        "-infer_precision": settings.precision,
        "-b": says_batch and recipe.batch,
        **of_inputs,
        "-max_irate": settings.rate and f"{settings.rate:g}",
        "-cdir": settings.cache and CACHE_FOLDER,
        "-extensions": is_library and recipe.extension,
        "-load_config": config and _CONFIG_FILE,
        "-t": 10,
    }
    words = [str(word) for flag, value in flags.items() if value for word in (flag, value)]
    by_device = {recipe.device.partition(":")[0]: config}
    writing = f"import json; json.dump({by_device!r}, open({_CONFIG_FILE!r}, 'w'))"
    lines = [
        *([printable(f"# It runs without {listed(lacking)}.")] if lacking else []),
        *([shell_line(["python", "-c", writing])] if config else []),
        shell_line(["benchmark_app", *words]),
    ]
    return "\n".join(lines)


def _request_flags(recipe: Recipe) -> dict[str, object]:
    settings = recipe.settings
    # It takes several shapes only in async mode, and streams or threads only without a hint.
    is_async = settings.mode == "async" or any(len(p.data_shapes) > 1 for p in recipe.inputs)
    is_tuned = settings.streams or settings.threads
    return {
        "-api": "async" if is_async else "sync",
        "-hint": "none" if is_tuned else settings.hint_in_use,
        "-nireq": is_async and recipe.requests,
        "-nstreams": is_tuned and (settings.streams or recipe.streams),
        "-nthreads": settings.threads,
    }


def _input_flags(recipe: Recipe) -> dict[str, str | None] | None:
    inputs, has_layout = recipe.inputs, recipe.settings.layout
    types = {port.type for port in inputs}
    shapes = {port.name: port.shape for port in inputs if recipe.reshapes}
    data_shapes = {p.name: spell_shapes({"": p.data_shapes}) for p in inputs if p.dynamic}
    layouts = {port.name: f"[{port.layout}]" for port in inputs if has_layout and port.layout}
    pictures = {p.name: p.type for p in inputs if p.is_picture and len(types) > 1}
    names = shapes | data_shapes | layouts | pictures
    unreadable = any(set(name) & set("[],") for name in names)
    if unreadable and len(inputs) > 1:
        return None

    def by_input(values: dict[str, str]) -> str:
        return ",".join(("" if unreadable else name) + value for name, value in values.items())

    return {
        "-shape": by_input(shapes),
        "-data_shape": by_input(data_shapes),
        "-layout": by_input(layouts),
        # Left alone, it feeds u8 to image models, which is less work.
        "-ip": types.pop() if len(types) == 1 and types <= set(INPUT_TYPES) else None,
        "-iop": by_input({name: f":{kind}" for name, kind in pictures.items()}),
    }
