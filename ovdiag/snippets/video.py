"""A fix as a Python program that reads the user's video or pictures."""

from ovdiag.records.run import ModelInput
from ovdiag.settings.sources import DEVICE, OVERLAPPED
from ovdiag.snippets import pixels as preparing
from ovdiag.snippets.python import compile_lines
from ovdiag.snippets.recipe import WHY_RESET, Recipe

_WITH_OPENCV = """\
def read():
    if not sys.argv[1:]:
        print("No video or picture was given, so one grey frame is used.", file=sys.stderr)
        yield np.full((720, 1280, 3), 128, np.uint8)
    for name in sys.argv[1:]:
        if cv2.haveImageReader(name):
            yield cv2.imread(name)
            continue
        video = cv2.VideoCapture(name)
        if not video.isOpened():
            raise OSError(f"{name} cannot be opened.")
        while (frame := video.read()[1]) is not None:
            yield frame"""
_WITH_PYAV = """\
def read():
    with av.open(sys.argv[1]) as video:
        video.streams.video[0].thread_type = "AUTO"
        yield from video.decode(video=0)


def prepare(frame):
    return frame.to_ndarray(format="nv12")[None, ..., None]"""
_ON_A_THREAD = """\
def read_frames_into(ready):
    try:
        for frame in read():
            ready.put(frame)
    finally:
        ready.put(None)


def decoded():
    ready = queue.Queue(2)
    threading.Thread(target=read_frames_into, args=[ready], daemon=True).start()
    while (frame := ready.get()) is not None:
        yield frame


frames = decoded()"""


def video_program(recipe: Recipe) -> str:
    """For the main model's picture input. OpenCV gives no NV12, so PyAV reads for that."""
    port = next(port for port in recipe.inputs if port.is_picture)
    is_threaded = recipe.settings.decode == OVERLAPPED
    takes_nv12 = recipe.settings.prepare == DEVICE and recipe.footage
    if takes_nv12:
        reading = _WITH_PYAV
    else:
        reading = "\n".join(
            [_WITH_OPENCV, "", "", *preparing.prepare_function(port, recipe.pixels)]
        )
    lines = [
        f"# {recipe.heading} Give it {'the video' if takes_nv12 else 'a video or pictures'}.",
        "import queue\nimport sys\nimport threading" if is_threaded else "import sys",
        *(["from pathlib import Path"] if recipe.is_beside_model else []),
        f"\nimport {'av' if takes_nv12 else 'cv2'}\nimport numpy as np\nimport openvino as ov\n",
        recipe.python_core,
        *(_compiled_for_nv12(recipe, port) if takes_nv12 else compile_lines(recipe)),
        f"\n\n{reading}\n\n",
        _ON_A_THREAD if is_threaded else "frames = read()",
        *_loop(recipe, port.name),
    ]
    return "\n".join(lines) + "\n"


def _compiled_for_nv12(recipe: Recipe, port: ModelInput) -> list[str]:
    assert recipe.footage
    frame, channels = recipe.footage.even_size, port.sizes["C"]
    shape = [1 if axis == "N" else size for axis, size in port.sizes.items()]
    own = f"steps.input({recipe.inputs.index(port)})"
    steps = [
        "convert_element_type(ov.Type.f32)",
        "convert_color(ov.preprocess.ColorFormat.BGR)",
        *preparing.resizing_steps(frame, port.size, recipe.pixels),
        *(["convert_color(ov.preprocess.ColorFormat.GRAY)"] if channels == 1 else []),
        *preparing.scaling_steps(recipe.pixels, channels),
    ]
    return [
        f"model = core.read_model({recipe.python_path})",
        *(
            [f"model.reshape({{{port.name!r}: {shape}}})"]
            if recipe.reshapes or port.dynamic
            else []
        ),
        "steps = ov.preprocess.PrePostProcessor(model)",
        f"{own}.model().set_layout(ov.Layout({port.layout!r}))",
        f'{own}.tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))',
        f"{own}.tensor().set_color_format(ov.preprocess.ColorFormat.NV12_SINGLE_PLANE)",
        f"{own}.tensor().set_spatial_static_shape({frame[1]}, {frame[0]})",
        *(f"{own}.preprocess().{step}" for step in steps),
        *preparing.unknown_remark(recipe.pixels),
        f"compiled = core.compile_model(steps.build(), {recipe.device!r}, {recipe.config!r})",
    ]


def _loop(recipe: Recipe, name: str) -> list[str]:
    feed = f"{{{name!r}: pixels}}"
    sharing = ", share_inputs=True" if recipe.feed != "copy" else ""
    if recipe.settings.mode == "sync":
        return [
            "request = compiled.create_infer_request()",
            "for frame in frames:",
            "    pixels = prepare(frame)",
            *([f"    request.reset_state()  # {WHY_RESET}"] if recipe.stateful else []),
            f"    outputs = request.infer({feed}{sharing})",
            "print([output.shape for output in outputs.values()])",
        ]
    reset = f"    requests[requests.get_idle_request_id()].reset_state()  # {WHY_RESET}"
    return [
        f"requests = ov.AsyncInferQueue(compiled, {recipe.requests})",
        "for frame in frames:",
        "    pixels = prepare(frame)",
        *([reset] if recipe.stateful else []),
        "    # As user data, the pixels stay alive until their request is done.",
        f"    requests.start_async({feed}, pixels{sharing})",
        "requests.wait_all()",
        "print([output.shape for output in requests[0].results.values()])",
    ]
