"""The way of serving cameras that won, as a Python program."""

from collections.abc import Sequence
from dataclasses import replace

from ovdiag.records.capacity import Capacity
from ovdiag.records.run import ModelInput, Run
from ovdiag.settings import NO_AUTO_BATCH, SURFACE
from ovdiag.settings.pixels import LETTERBOX, PAD, STRETCH, Pixels
from ovdiag.settings.sources import OVERLAPPED, VAAPI
from ovdiag.snippets import gpu_decoder
from ovdiag.snippets.pixels import unknown_remark
from ovdiag.snippets.recipe import Recipe
from ovdiag.snippets.video import compiled_for_nv12
from ovdiag.views.figures import count, listed

_MODEL = """\
class Model:
    \"\"\"Compiled once for all cameras. Each request takes the next frame of any of them.\"\"\"

    def __init__(self, file, device, config, requests, shapes, picture=None):
        model = core.read_model(file)
        model.reshape({index: ov.PartialShape(shape) for index, shape in enumerate(shapes)})
        self.picture, self.frames = picture, queue.SimpleQueue()
        if picture:
            model = picture.built_into(model)
        compiled = core.compile_model(model, device, config)
        self.inputs = [np.zeros(p.shape, p.element_type.to_dtype()) for p in compiled.inputs]
        for _ in range(requests):
            request = compiled.create_infer_request()
            threading.Thread(target=self.serve, args=[request], daemon=True).start()

    def prepare(self, frame, scaler):
        inputs = list(self.inputs)
        if self.picture:
            index = self.picture.index
            inputs[index] = self.picture.fitted(frame, scaler).reshape(inputs[index].shape)
        return inputs

    def serve(self, request):
        for inputs, room in iter(self.frames.get, None):
            request.start_async(inputs)
            request.wait()
            # Use request.output_tensors here.
            room.release()

"""
_SURFACE_MODEL = """\
class Model:
    \"\"\"Compiled once for all cameras. Each request takes the next surface of any of them.\"\"\"

    def __init__(self, compiled, names, requests):
        self.names, self.frames = names, queue.SimpleQueue()
        for _ in range(requests):
            request = compiled.create_infer_request()
            threading.Thread(target=self.serve, args=[request], daemon=True).start()

    def prepare(self, frame, scaler):
        return frame

    def serve(self, request):
        for frame, room in iter(self.frames.get, None):
            give(request, self.names, frame)
            request.start_async()
            request.wait()
            # Use request.output_tensors here.
            room.release()

"""
_CAMERA = """\
def camera(number):
    rooms = [threading.Semaphore(ROOM) for _ in models]
    scalers = [new_scaler() for _ in models]
    wanted = start = begin + number / CAMERAS / FPS
    first = None
    for due, frame in frames_of(number, start):
        first = first or time.monotonic()
        if due >= first + WARM_UP + SECONDS:
            break
        # Every frame is decoded, and FPS of them are inferred.
        if due < wanted - 0.25 / FPS:
            continue
        wanted = max(wanted + 1 / FPS, due + 0.5 / FPS)
        is_late, is_dropped = time.monotonic() > due + 2 / FPS, False
        for model, room, scaler in zip(models, rooms, scalers):
            # A camera does not wait: a frame that finds no room is dropped.
            if not is_late and room.acquire(blocking=False):
                model.frames.put((model.prepare(frame, scaler), room))
            else:
                is_dropped = True
        # A stream that has just been opened brings a backlog, which does not count.
        if due >= first + WARM_UP:
            drops[number].append(is_dropped)
    for room in rooms * ROOM:
        room.acquire()

"""
_VIDEO = """\
def decoded(name):
    \"\"\"Yields every frame, with the time that was spent waiting for it.\"\"\"
    # Over UDP, a busy box would lose packets.
    with av.open(name, container_options={{"rtsp_flags": "prefer_tcp"}}, timeout=10) as video:
        stream = video.streams.video[0]
        stream.thread_type = {threads!r}
        {decoder}
        asked = time.monotonic()
        for packet in video.demux(stream):
            waited = time.monotonic() - asked
            for frame in decoder.decode(packet){unless_last}:
                yield frame, waited
            asked = time.monotonic()


def frames_of(number, start):
    \"\"\"Yields every frame of a camera, with the time at which it was due.\"\"\"
    name = sys.argv[1 + number % len(sys.argv[1:])]
    if "://" in name or name.startswith("/dev/"):
        offset, last = math.inf, -math.inf
        for frame, waited in decoded(name):
            stamp = frame.time or 0
            # A frame that had to be waited for is fresh, whatever the camera's clock says.
            if waited > 0.25 / CAMERA_FPS or stamp <= last:
                offset = math.inf
            offset, last = min(offset, time.monotonic() - stamp), stamp
            yield stamp + offset, frame
        return
    frames = (frame for _ in itertools.count() for frame, _ in decoded(name))
    for index in itertools.count():
        time.sleep(max(0, start + index / CAMERA_FPS - time.monotonic()))
        yield start + index / CAMERA_FPS, next(frames)


def new_scaler():
    return av.video.reformatter.VideoReformatter()

"""
_PICTURE = """\
class Picture:
    \"\"\"How a frame becomes one of a model's inputs.\"\"\"

    def __init__(self, index, layout, size, colours, resize, pad=0, mean=None, scale=None):
        self.index, self.layout, self.size, self.colours = index, layout, size, colours
        self.resize, self.pad, self.mean, self.scale = resize, pad, mean, scale

    def built_into(self, model):
        steps = ov.preprocess.PrePostProcessor(model)
        port = steps.input(self.index)
        port.model().set_layout(ov.Layout(self.layout))
        port.tensor().set_element_type(ov.Type.u8)
        port.tensor().set_layout(ov.Layout("NHWC"[-len(self.layout) :]))
        if self.scale:
            port.preprocess().convert_element_type(ov.Type.f32).mean(self.mean).scale(self.scale)
        return steps.build()

    def fitted(self, frame, scaler):
        width, height = across, down = self.size
        if self.resize != "stretch":
            ratios = (width / frame.width, height / frame.height)
            ratio = max(ratios) if self.resize == "crop" else min(ratios)
            across, down = round(frame.width * ratio), round(frame.height * ratio)
        small = scaler.reformat(frame, across, down, self.colours, threads=1)
        small = np.atleast_3d(small.to_ndarray())
        left, top = abs(width - across) // 2, abs(height - down) // 2
        if self.resize == "pad":
            left, top = 0, 0
        if self.resize in ("stretch", "crop"):
            return small[top : top + height, left : left + width]
        padded = np.full((height, width, small.shape[2]), self.pad, np.uint8)
        padded[top : top + down, left : left + across] = small
        return padded

"""
_TENSORS = """\
def frames_of(number, start):
    for index in itertools.count():
        time.sleep(max(0, start + index / FPS - time.monotonic()))
        yield start + index / FPS, None


def new_scaler():
    return None

"""
_ENDING = """\
drops, begin = [[] for _ in range(CAMERAS)], time.monotonic()
threads = [threading.Thread(target=camera, args=[number]) for number in range(CAMERAS)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
worst = max(sum(each) / len(each) if each else 1 for each in drops)
slowest = min(each.count(False) for each in drops) / SECONDS
print(f"The worst camera dropped {worst:.1%} of its frames. The slowest got {slowest:.1f} fps.")
"""


def cameras_program(capacity: Capacity, runs: Sequence[Run]) -> str:
    """Takes a run for each model, with the settings that won."""
    cameras, has_video = capacity.most_cameras or 1, bool(capacity.sources)
    recipes = [Recipe.of(run.settings, run, "") for run in runs]
    room = -(-max(recipe.requests for recipe in recipes) // cameras) + 1
    heading = f"# Serves {count(cameras, 'camera')}, each inferred at {capacity.fps:g} fps."
    modules, packages = ["itertools", "queue", "threading", "time"], "import numpy as np"
    constants = [f"CAMERAS, FPS, SECONDS = {cameras}, {capacity.fps:g}, 10"]
    remarks = [f"# Run it in the folder that holds {listed(recipe.file for recipe in recipes)}."]
    if capacity.settings.is_builtin:
        remarks.append("# The built-in models are in ovdiag's cache folder.")
    if has_video:
        heading += " Give it the videos' files or addresses."
        modules, packages = sorted([*modules, "math", "sys"]), f"import av\n{packages}"
        constants.append(f"CAMERA_FPS = {capacity.camera_fps or capacity.fps:g}  # all are decoded")
        remarks += dict.fromkeys(line for each in recipes for line in unknown_remark(each.pixels))
    uses_vaapi = bool(capacity.footage and capacity.footage.decoder == VAAPI)
    on_surfaces = recipes[0].feed == SURFACE
    lines = [
        heading,
        *(f"import {name}" for name in sorted([*modules, *gpu_decoder.IMPORTS * uses_vaapi])),
        f"\n{packages}\nimport openvino as ov\n",
        *constants,
        "WARM_UP = 2  # seconds from a camera's first frame",
        f"ROOM = {room}  # frames that a camera may have under way",
        f"{recipes[0].python_core}\n\n",
    ]
    if uses_vaapi:
        # Each request keeps its last frame until it gets another.
        held_frames = room * len(recipes) + sum(recipe.requests for recipe in recipes) + 2
        lines += [gpu_decoder.decoder_lines(held_frames, on_surfaces), "\ndecoders = {}\n\n"]
    lines.append(_frames(capacity) if has_video else _TENSORS)
    if on_surfaces:
        lines += [_SURFACE_MODEL, _CAMERA, *remarks, *_surface_models(capacity, recipes)]
    else:
        models = (f"    {_model(recipe, has_video)}," for recipe in recipes)
        lines += [*[_PICTURE] * has_video, _MODEL, _CAMERA, *remarks, "models = [", *models, "]"]
    return "\n".join([*lines, _ENDING])


def _frames(capacity: Capacity) -> str:
    kind = capacity.footage.decoder if capacity.footage else None
    name, unless_last = "stream.codec_context.codec.canonical_name", ""
    if kind == VAAPI:
        # A camera keeps its decoder when a file starts again, and so its surfaces.
        decoder = [
            "camera = threading.get_ident()",
            "decoder = decoders[camera] = decoders.get(camera) or Decoder(stream)",
        ]
        unless_last = " if packet.size else ()"
    elif kind:
        made = f"{name}, 'r', av.codec.hwaccel.HWAccel({kind!r}, None, False)"
        made = f"{name} + {'_' + kind!r}, 'r'" if kind in ("qsv", "amf") else made
        decoder = [
            f"decoder = av.CodecContext.create({made})",
            "decoder.extradata = stream.codec_context.extradata",
        ]
    else:
        decoder = ["decoder = stream.codec_context"]
    threads = "AUTO" if capacity.settings.decode == OVERLAPPED else "NONE"
    return _VIDEO.format(
        threads=threads, decoder="\n        ".join(decoder), unless_last=unless_last
    )


def _surface_models(capacity: Capacity, recipes: Sequence[Recipe]) -> list[str]:
    assert capacity.footage
    lines = [gpu_decoder.sharing_lines(capacity.footage.even_size), "models = []"]
    for recipe in recipes:
        config = recipe.config | NO_AUTO_BATCH
        lines += compiled_for_nv12(
            replace(recipe, feed=SURFACE, footage=capacity.footage, config=config)
        )
        lines.append(f"models.append(Model(compiled, names, {recipe.requests}))")
    return lines


def _model(recipe: Recipe, has_video: bool) -> str:
    shapes = [list(port.data_shapes[0]) for port in recipe.inputs]
    words = [*map(repr, (recipe.file, recipe.device, recipe.config, recipe.requests, shapes))]
    port = next((port for port in recipe.inputs if port.is_picture), None)
    if has_video and port:
        words.append(_picture(recipe.inputs.index(port), port, recipe.pixels))
    return f"Model({', '.join(words)})"


def _picture(index: int, port: ModelInput, pixels: Pixels) -> str:
    channels = port.sizes["C"]
    colours = "gray" if channels == 1 else "rgb24" if pixels.is_rgb else "bgr24"
    words = [*map(repr, (index, port.layout, port.size, colours, pixels.resize or STRETCH))]
    if pixels.resize in (LETTERBOX, PAD):
        words.append(f"pad={pixels.pad_value}")
    if pixels.is_scaled:
        for name, values in (("mean", pixels.mean or (0.0,)), ("scale", pixels.scale or (1.0,))):
            words.append(f"{name}={list(values) * (channels // len(values))}")
    return f"Picture({', '.join(words)})"
