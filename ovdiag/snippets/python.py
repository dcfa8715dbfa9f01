"""A fix in Python."""

from ovdiag.snippets.recipe import WHY_RESET, Recipe


def python_program(recipe: Recipe) -> str:
    lines = [
        f"# {recipe.heading}",
        *(["from pathlib import Path", ""] if recipe.is_beside_model else []),
        "import numpy as np",
        "import openvino as ov",
        "",
        recipe.python_core,
        *compile_lines(recipe),
        f"shapes = {[list(port.data_shapes[0]) for port in recipe.inputs]!r}",
        "types = [port.get_element_type() for port in compiled.inputs]",
        "",
        *_frames(recipe),
        "",
        *_loop(recipe),
    ]
    return "\n".join(lines) + "\n"


def compile_lines(recipe: Recipe) -> list[str]:
    if recipe.is_blob:
        blob = f"open({recipe.file!r}, 'rb').read()"
        return [f"compiled = core.import_model({blob}, {recipe.device!r})  # once, at start"]
    lines = [f"model = core.read_model({recipe.python_path})"]
    if recipe.reshapes:
        lines.append(f"model.reshape({dict(enumerate(port.shape for port in recipe.inputs))!r})")
    if recipe.settings.input_type:
        lines.append("steps = ov.preprocess.PrePostProcessor(model)")
        lines += [
            f"steps.input({index}).tensor().set_element_type(ov.Type.{port.type})"
            for index, port in enumerate(recipe.inputs)
        ]
        lines.append("model = steps.build()")
    return [
        *lines,
        f"config = {recipe.config!r}",
        f"compiled = core.compile_model(model, {recipe.device!r}, config)  # once, at start",
    ]


def _frames(recipe: Recipe) -> list[str]:
    count = max(2, recipe.requests)
    # A stateful model's beam_idx must name a row of its batch.
    value = 0 if recipe.stateful else 1
    if recipe.feed != "host":
        return [
            "# Your frames: contiguous, writable and of the model's own type, or they get copied.",
            "frames = [",
            f"    [np.full(s, {value}, t.to_dtype()) for s, t in zip(shapes, types)]",
            f"    for _ in range({count})",
            "]",
        ]
    return [
        f"context = core.get_default_context({recipe.device!r})",
        "frames = [",
        "    [context.create_host_tensor(t, ov.Shape(s)) for s, t in zip(shapes, types)]",
        f"    for _ in range({count})",
        "]",
        "for frame in frames:",
        "    for tensor in frame:",
        "        # Decode or resize straight into tensor.data. Copying into it gains nothing.",
        f"        np.copyto(tensor.data, {value}, casting='unsafe')",
    ]


def _loop(recipe: Recipe) -> list[str]:
    sharing = ", share_inputs=True" if recipe.feed == "shared" else ""
    request = "request" if recipe.settings.mode == "sync" else "queue[queue.get_idle_request_id()]"
    reset = [f"    {request}.reset_state()  # {WHY_RESET}"] if recipe.stateful else []
    if recipe.settings.mode == "sync":
        return [
            "request = compiled.create_infer_request()  # once, not for each frame",
            "for frame in frames:",
            *reset,
            f"    print(request.infer(frame{sharing})[0].shape)",
        ]
    return [
        f"queue = ov.AsyncInferQueue(compiled, {recipe.requests})",
        "queue.set_callback(lambda done, index: print(index, done.get_output_tensor(0).shape))",
        "for index, frame in enumerate(frames):",
        *reset,
        *(
            ["    # Leave a frame alone until its callback has run."]
            if recipe.feed != "copy"
            else []
        ),
        f"    queue.start_async(frame, index{sharing})",
        "queue.wait_all()",
    ]
