"""The way of serving cameras that won, as a Python program."""

from collections.abc import Sequence

from ovdiag.diagnosis.snippets.recipe import Recipe
from ovdiag.records.capacity import Capacity
from ovdiag.records.run import Run
from ovdiag.settings.sources import OVERLAPPED
from ovdiag.wording.figures import count, listed

_SERVING = """\


class Model:
    \"\"\"Compiled once for all cameras. Each request takes the next frame of any of them.\"\"\"

    def __init__(self, file, device, config, requests, shapes, picture=None, layout=None):
        model = core.read_model(file)
        model.reshape({index: ov.PartialShape(shape) for index, shape in enumerate(shapes)})
        self.picture, self.frames = picture, queue.SimpleQueue()
        if picture is not None:
            self.sizes = dict(zip(layout, shapes[picture]))
            steps = ov.preprocess.PrePostProcessor(model)
            steps.input(picture).model().set_layout(ov.Layout(layout))
            pixels = ov.Layout("NHWC"[-len(layout) :])
            steps.input(picture).tensor().set_element_type(ov.Type.u8).set_layout(pixels)
            model = steps.build()
        compiled = core.compile_model(model, device, config)
        self.inputs = [np.zeros(p.shape, p.element_type.to_dtype()) for p in compiled.inputs]
        for _ in range(requests):
            request = compiled.create_infer_request()
            threading.Thread(target=self.serve, args=[request], daemon=True).start()

    def prepare(self, frame, scaler):
        inputs = list(self.inputs)
        if frame is not None:
            colours = "bgr24" if self.sizes["C"] == 3 else "gray"
            small = scaler.reformat(frame, self.sizes["W"], self.sizes["H"], colours, threads=1)
            inputs[self.picture] = small.to_ndarray().reshape(inputs[self.picture].shape)
        return inputs

    def serve(self, request):
        for inputs, room in iter(self.frames.get, None):
            request.start_async(inputs)
            request.wait()
            # Use request.output_tensors here.
            room.release()


def camera(number):
    frames = frames_of(number)
    rooms = [threading.Semaphore(ROOM) for _ in models]
    scalers = [new_scaler() for _ in models]
    for index in range(int(SECONDS * FPS)):
        due = begin + (index + number / CAMERAS) / FPS
        time.sleep(max(0, due - time.monotonic()))
        frame, is_late = next(frames), time.monotonic() > due + 2 / FPS
        is_dropped = False
        for model, room, scaler in zip(models, rooms, scalers):
            # A camera does not wait: a frame that finds no room is dropped.
            if not is_late and room.acquire(blocking=False):
                model.frames.put((model.prepare(frame, scaler), room))
            else:
                is_dropped = True
        # The first second is warm-up.
        dropped[number] += is_dropped and index >= FPS
    for room in rooms * ROOM:
        room.acquire()

"""
_VIDEO = """\
def frames_of(number):
    while True:
        with av.open(sys.argv[1 + number % len(sys.argv[1:])]) as video:
            stream = video.streams.video[0]
            stream.thread_type = {threads!r}
            yield from {frames}


def new_scaler():
    return av.video.reformatter.VideoReformatter()
"""
_IN_HARDWARE = """\
def in_hardware(video, stream):
    {decoder}
    decoder.extradata = stream.codec_context.extradata
    for packet in video.demux(stream):
        yield from decoder.decode(packet)

"""
_TENSORS = """\
def frames_of(number):
    return itertools.repeat(None)


def new_scaler():
    return None
"""
_ENDING = """\
dropped, begin = [0] * CAMERAS, time.monotonic()
threads = [threading.Thread(target=camera, args=[number]) for number in range(CAMERAS)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(f"The worst camera dropped {max(dropped) / ((SECONDS - 1) * FPS):.1%} of its frames.")
"""


def cameras_program(capacity: Capacity, runs: Sequence[Run]) -> str:
    """Takes a run for each model, with the settings that won."""
    cameras, has_video = capacity.most_cameras or 1, bool(capacity.sources)
    recipes = [Recipe.of(run.settings, run, "") for run in runs]
    room = -(-max(recipe.requests for recipe in recipes) // cameras) + 1
    lines = [
        f"# Serves {count(cameras, 'camera')} at {capacity.fps:g} fps."
        + " Give it the videos' files or addresses." * has_video,
        *["import itertools"] * (not has_video),
        "import queue",
        *["import sys"] * has_video,
        "import threading\nimport time\n",
        *["import av"] * has_video,
        "import numpy as np\nimport openvino as ov\n",
        f"CAMERAS, FPS, SECONDS = {cameras}, {capacity.fps:g}, 10",
        f"ROOM = {room}  # frames that a camera may have under way",
        f"{recipes[0].python_core}\n\n",
        _frames(capacity) if has_video else _TENSORS,
        _SERVING.removeprefix("\n"),
        f"# Run it in the folder that holds {listed(recipe.file for recipe in recipes)}.",
        *["# The built-in models are in ovdiag's cache folder."] * capacity.settings.is_builtin,
        "models = [",
        *(f"    {_model(recipe, has_video)}," for recipe in recipes),
        "]",
        _ENDING,
    ]
    return "\n".join(lines)


def _frames(capacity: Capacity) -> str:
    footage = capacity.footage
    threads = "AUTO" if capacity.settings.decode == OVERLAPPED else "NONE"
    if not (footage and footage.decoder):
        return _VIDEO.format(threads=threads, frames="video.decode(stream)")
    name = "stream.codec_context.codec.canonical_name"
    made = f"{name} + {'_' + footage.decoder!r}, 'r'"
    if footage.decoder not in ("qsv", "amf"):
        made = f"{name}, 'r', av.codec.hwaccel.HWAccel({footage.decoder!r}, None, False)"
    decoder = _IN_HARDWARE.format(decoder=f"decoder = av.CodecContext.create({made})")
    return f"{decoder}\n{_VIDEO.format(threads=threads, frames='in_hardware(video, stream)')}"


def _model(recipe: Recipe, has_video: bool) -> str:
    shapes = [list(port.data_shapes[0]) for port in recipe.inputs]
    words = [recipe.file, recipe.device, recipe.config, recipe.requests, shapes]
    pictures = [(i, port.layout) for i, port in enumerate(recipe.inputs) if port.is_picture]
    return (
        f"Model({', '.join(map(repr, [*words, *(pictures[0] if has_video and pictures else ())]))})"
    )
