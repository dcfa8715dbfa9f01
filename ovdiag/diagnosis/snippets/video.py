"""A fix to how frames are decoded or prepared, as a Python program."""

from ovdiag.diagnosis.snippets.recipe import WHY_RESET, Recipe
from ovdiag.records.optimization import Pixels
from ovdiag.settings.sources import DEVICE, OVERLAPPED

_ON_DEVICE = """\
tensor = port.tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
tensor.set_color_format(ov.preprocess.ColorFormat.NV12_SINGLE_PLANE)
tensor.set_spatial_static_shape(stream.height, stream.width)
port.preprocess().convert_element_type(ov.Type.f32).convert_color(ov.preprocess.ColorFormat.BGR)
port.preprocess().resize(ov.preprocess.ResizeAlgorithm.RESIZE_LINEAR)"""
_TO_GRAY = "port.preprocess().convert_color(ov.preprocess.ColorFormat.GRAY)"
_ON_HOST = 'port.tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))'
_OVERLAPPED = """\
stream.thread_type = "AUTO"
ready = queue.Queue(2)


def decode():
    try:
        for frame in video.decode(stream):
            ready.put(frame)
    finally:
        ready.put(None)


threading.Thread(target=decode, daemon=True).start()
frames = iter(ready.get, None)"""


def video_program(recipe: Recipe, scaling: Pixels | None) -> str:
    """For the main model's picture input."""
    settings = recipe.settings
    port = next(port for port in recipe.inputs if port.is_picture)
    sizes = dict(zip(port.layout or "", port.data_shapes[0], strict=True))
    shape = [1 if axis == "N" else size for axis, size in sizes.items()]
    steps, colours = [_ON_HOST], "bgr24" if sizes["C"] == 3 else "gray"
    pixels = f"frame.to_ndarray(width={sizes['W']}, height={sizes['H']}, format={colours!r})"
    if settings.prepare == DEVICE:
        steps, pixels = (
            [_ON_DEVICE, *[_TO_GRAY] * (sizes["C"] == 1)],
            'frame.to_ndarray(format="nv12")',
        )
    overlapped = settings.decode == OVERLAPPED
    lines = [
        f"# {recipe.heading} Give it the video's file or address.",
        *(["import queue", "import sys", "import threading"] if overlapped else ["import sys"]),
        "\nimport av\nimport numpy as np\nimport openvino as ov\n",
        "video = av.open(sys.argv[1])\nstream = video.streams.video[0]",
        recipe.python_core,
        f"model = core.read_model({recipe.file!r})",
        *[f"model.reshape({{{port.name!r}: {shape}}})"] * (recipe.reshapes or port.dynamic),
        f"steps = ov.preprocess.PrePostProcessor(model)\nport = steps.input({port.name!r})",
        f"port.model().set_layout(ov.Layout({port.layout!r}))",
        *steps,
        *_scaling(scaling, sizes["C"]),
        f"compiled = core.compile_model(steps.build(), {recipe.device!r}, {recipe.config!r})",
        _OVERLAPPED if overlapped else "frames = video.decode(stream)",
        *_loop(recipe, port.name, f"    pixels = np.atleast_3d({pixels})[None]"),
    ]
    return "\n".join(lines) + "\n"


def _scaling(pixels: Pixels | None, channels: int) -> list[str]:
    if pixels is None:
        return [
            "# The pixels are BGR from 0 to 255. Add your model's own order, mean and scale here."
        ]
    steps = [".reverse_channels()"] * pixels.is_rgb
    for name, values in (("mean", pixels.mean), ("scale", pixels.scale)):
        steps += [f".{name}({list(values) * (channels // len(values))})"] if values else []
    return [f"port.preprocess().convert_element_type(ov.Type.f32){''.join(steps)}"] if steps else []


def _loop(recipe: Recipe, name: str, preparing: str) -> list[str]:
    feed = f"{{{name!r}: pixels}}"
    sharing = ", share_inputs=True" * (recipe.feed != "copy")
    if recipe.settings.mode == "sync":
        return [
            "request = compiled.create_infer_request()",
            "for frame in frames:",
            preparing,
            *[f"    request.reset_state()  # {WHY_RESET}"] * recipe.stateful,
            f"    outputs = request.infer({feed}{sharing})",
            "print([output.shape for output in outputs.values()])",
        ]
    reset = f"    requests[requests.get_idle_request_id()].reset_state()  # {WHY_RESET}"
    return [
        f"requests = ov.AsyncInferQueue(compiled, {recipe.requests})",
        "for frame in frames:",
        preparing,
        *[reset] * recipe.stateful,
        "    # As user data, the pixels stay alive until their request is done.",
        f"    requests.start_async({feed}, pixels{sharing})",
        "requests.wait_all()",
        "print([output.shape for output in requests[0].results.values()])",
    ]
