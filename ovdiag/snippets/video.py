"""A fix as a Python program that reads the user's video or pictures."""

from ovdiag.settings.sources import DEVICE, OVERLAPPED
from ovdiag.snippets import gpu_decoder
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
        yield from video.decode(video=0)"""
_ON_THE_GPU = """\
def read():
    with av.open(sys.argv[1], container_options={"rtsp_flags": "prefer_tcp"}) as video:
        decoder = Decoder(video.streams.video[0])
        for packet in video.demux(video=0):
            yield from decoder.decode(packet)"""
_AS_NV12 = """\
def prepare(frame):
    return frame.to_ndarray(format="nv12")[None, ..., None]"""
# Beside those that requests hold: two in the queue, and one on each side of it.
_WAITING_FRAMES = 4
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
    is_threaded, on_gpu = recipe.settings.decode == OVERLAPPED, recipe.decodes_by_vaapi
    takes_nv12 = recipe.takes_surfaces or bool(recipe.settings.prepare == DEVICE and recipe.footage)
    uses_pyav = takes_nv12 or on_gpu
    modules = ["sys", *("queue", "threading") * is_threaded, *gpu_decoder.IMPORTS * on_gpu]
    packages = [*["av"] * uses_pyav, *["cv2"] * (not takes_nv12), "numpy as np", "openvino as ov"]
    held_frames = recipe.requests + _WAITING_FRAMES
    lines = [
        f"# {recipe.heading} Give it {'the video' if uses_pyav else 'a video or pictures'}.",
        *(f"import {name}" for name in sorted(modules)),
        *(["from pathlib import Path"] if recipe.is_beside_model else []),
        "",
        *(f"import {name}" for name in packages),
        "",
        *([gpu_decoder.decoder_lines(held_frames, recipe.takes_surfaces), ""] if on_gpu else []),
        recipe.python_core,
        *(
            [gpu_decoder.sharing_lines(recipe.footage.even_size)]
            if recipe.takes_surfaces and recipe.footage
            else []
        ),
        *(compiled_for_nv12(recipe) if takes_nv12 else compile_lines(recipe)),
        f"\n\n{_reading(recipe, takes_nv12)}\n\n",
        _ON_A_THREAD if is_threaded else "frames = read()",
        *(
            _surface_loop(recipe)
            if recipe.takes_surfaces
            else _loop(recipe, on_gpu and not takes_nv12)
        ),
    ]
    return "\n".join(lines) + "\n"


def _reading(recipe: Recipe, takes_nv12: bool) -> str:
    read = _ON_THE_GPU if recipe.decodes_by_vaapi else _WITH_PYAV if takes_nv12 else _WITH_OPENCV
    if recipe.takes_surfaces:
        return read
    on_cpu = "\n".join(preparing.prepare_function(recipe.picture, recipe.pixels))
    return f"{read}\n\n\n{_AS_NV12 if takes_nv12 else on_cpu}"


def compiled_for_nv12(recipe: Recipe) -> list[str]:
    """Defines `compiled`. For surfaces it needs `context`, and defines the planes' `names`."""
    assert recipe.footage
    port, (width, height) = recipe.picture, recipe.footage.even_size
    shape = [1 if axis == "N" else size for axis, size in port.sizes.items()]
    index, is_surface = recipe.inputs.index(port), recipe.takes_surfaces
    own, place = f"steps.input({index})", "context" if is_surface else repr(recipe.device)
    planes = 'NV12_TWO_PLANES, ["y", "uv"]' if is_surface else "NV12_SINGLE_PLANE"
    steps = preparing.nv12_steps(port, recipe.footage, recipe.pixels, is_surface)
    return [
        f"model = core.read_model({recipe.python_path})",
        *[f"model.reshape({{{port.name!r}: {shape}}})"] * (recipe.reshapes or port.dynamic),
        "steps = ov.preprocess.PrePostProcessor(model)",
        f"{own}.model().set_layout(ov.Layout({port.layout!r}))",
        f'{own}.tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))',
        f"{own}.tensor().set_color_format(ov.preprocess.ColorFormat.{planes})",
        *[f'{own}.tensor().set_memory_type("GPU_SURFACE")'] * is_surface,
        f"{own}.tensor().set_spatial_static_shape({height}, {width})",
        *(f"{own}.preprocess().{step}" for step in steps),
        *preparing.unknown_remark(recipe.pixels),
        f"compiled = core.compile_model(steps.build(), {place}, {recipe.config!r})",
        *[f"names = [port.any_name for port in compiled.inputs[{index}:{index + 2}]]"] * is_surface,
    ]


def _surface_loop(recipe: Recipe) -> list[str]:
    reset = [f"    request.reset_state()  # {WHY_RESET}"] if recipe.stateful else []
    if recipe.settings.mode == "sync":
        return [
            "request = compiled.create_infer_request()",
            "for frame in frames:",
            *reset,
            "    give(request, names, frame)",
            "    outputs = request.infer()",
            "print([output.shape for output in outputs.values()])",
        ]
    return [
        f"requests = ov.AsyncInferQueue(compiled, {recipe.requests})",
        "for frame in frames:",
        "    request = requests[requests.get_idle_request_id()]",
        *reset,
        "    give(request, names, frame)",
        "    # As user data, the frame stays alive until its request is done.",
        "    requests.start_async({}, frame)",
        "requests.wait_all()",
        "print([output.shape for output in requests[0].results.values()])",
    ]


def _loop(recipe: Recipe, needs_bgr: bool) -> list[str]:
    feed = f"{{{recipe.picture.name!r}: pixels}}"
    frame = "cv2.cvtColor(frame.to_ndarray(), cv2.COLOR_YUV2BGR_NV12)" if needs_bgr else "frame"
    sharing = ", share_inputs=True" if recipe.feed != "copy" else ""
    if recipe.settings.mode == "sync":
        return [
            "request = compiled.create_infer_request()",
            "for frame in frames:",
            f"    pixels = prepare({frame})",
            *([f"    request.reset_state()  # {WHY_RESET}"] if recipe.stateful else []),
            f"    outputs = request.infer({feed}{sharing})",
            "print([output.shape for output in outputs.values()])",
        ]
    reset = f"    requests[requests.get_idle_request_id()].reset_state()  # {WHY_RESET}"
    return [
        f"requests = ov.AsyncInferQueue(compiled, {recipe.requests})",
        "for frame in frames:",
        f"    pixels = prepare({frame})",
        *([reset] if recipe.stateful else []),
        "    # As user data, the pixels stay alive until their request is done.",
        f"    requests.start_async({feed}, pixels{sharing})",
        "requests.wait_all()",
        "print([output.shape for output in requests[0].results.values()])",
    ]
