"""The lines of Python that decode on the GPU, and that hand a surface to a request."""

from ovdiag.records.ffmpeg import AVCODEC_VERSIONS, FIXED_OFFSETS, offsets

IMPORTS = ("ctypes", "ctypes.util")
_FIELDS = ("AVCodecContext.extradata", "AVCodecContext.hw_device_ctx", "AVHWDeviceContext.hwctx")
_DECODER = """\
# The box's own FFmpeg decodes, since the one in PyAV's wheel has no VA-API.
ffmpeg = ctypes.CDLL(ctypes.util.find_library("avcodec") or sys.exit("Install ffmpeg."))
# Where each version of it keeps three fields.
EXTRADATA, HW_DEVICE_CTX, HWCTX = {{
{layouts}
}}[ffmpeg.avcodec_version() >> 16]
NODE = b"/dev/dri/renderD128"  # with several GPUs, that of Intel's


def new(function, *arguments):
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*arguments))


def field(owner, offset, kind=ctypes.c_void_p):
    return kind.from_address(owner.value + offset)


def check(result):
    if result < 0:
        raise OSError(f"FFmpeg failed with {{result}}.")


gpu, vaapi = ctypes.c_void_p(), ffmpeg.av_hwdevice_find_type_by_name(b"vaapi")
check(ffmpeg.av_hwdevice_ctx_create(ctypes.byref(gpu), vaapi, NODE, None, 0))


class Frame:
    \"\"\"The decoder cannot write over its surface while this object lives.\"\"\"

    def __init__(self):
        self.pointer, self._free = new(ffmpeg.av_frame_alloc), ffmpeg.av_frame_free
        self._address = ctypes.byref(self.pointer)
        self.data = field(self.pointer, {at[AVFrame.data]}, ctypes.c_size_t * 4)
        self.steps = field(self.pointer, {at[AVFrame.linesize]}, ctypes.c_int * 4)
        self.size = field(self.pointer, {at[AVFrame.width]}, ctypes.c_int * 2)
        self.format = field(self.pointer, {at[AVFrame.format]}, ctypes.c_int)

    def __del__(self):
        self._free(self._address)


class Decoder:
    def __init__(self, stream):
        video = stream.codec_context
        if video.pix_fmt not in ("yuv420p", "yuvj420p"):
            raise OSError(f"This video is {{video.pix_fmt}}, which gives no NV12 surfaces.")
        codec = new(ffmpeg.avcodec_find_decoder_by_name, video.codec.canonical_name.encode())
        self.context = new(ffmpeg.avcodec_alloc_context3, codec)
        self.packet, header = new(ffmpeg.av_packet_alloc), video.extradata or b""
        copy = new(ffmpeg.av_mallocz, ctypes.c_size_t(len(header) + 64))
        ctypes.memmove(copy, header, len(header))
        field(self.context, EXTRADATA).value = copy.value
        field(self.context, EXTRADATA + 8, ctypes.c_int).value = len(header)
        field(self.context, HW_DEVICE_CTX).value = new(ffmpeg.av_buffer_ref, gpu).value
        check(ffmpeg.av_opt_set(self.context, b"extra_hw_frames", b"{held}", 0))  # held at once
        check(ffmpeg.av_opt_set(self.context, b"hwaccel_flags", b"+allow_profile_mismatch", 0))
        check(ffmpeg.avcodec_open2(self.context, codec, None))

    def decode(self, packet):
        \"\"\"An empty packet ends the video.\"\"\"
        if packet.size:
            check(ffmpeg.av_new_packet(self.packet, packet.size))
            ctypes.memmove(field(self.packet, {at[AVPacket.data]}), packet.buffer_ptr, packet.size)
        # A damaged packet costs only its own frame.
        ffmpeg.avcodec_send_packet(self.context, self.packet if packet.size else None)
        ffmpeg.av_packet_unref(self.packet)
        while ffmpeg.avcodec_receive_frame(self.context, (frame := Frame()).pointer) == 0:
            if frame.format.value != ffmpeg.av_get_pix_fmt(b"vaapi"):
                raise OSError("The GPU cannot decode this video, and FFmpeg went on in software.")
            {result}
"""
_KEPT = """\
frame.time = float((packet.dts or 0) * (packet.time_base or 0))
            yield frame"""
_COPIED = """\
picture = copied_back(frame)
            picture.pts, picture.time_base = packet.dts, packet.time_base or 1
            yield picture


def copied_back(frame):
    copy, (width, height) = Frame(), frame.size
    check(ffmpeg.av_hwframe_transfer_data(copy.pointer, frame.pointer, 0))
    planes = [
        np.ctypeslib.as_array((ctypes.c_uint8 * step * rows).from_address(start))[:, :width]
        for start, step, rows in zip(copy.data, copy.steps, (height, height // 2))
    ]
    return av.VideoFrame.from_numpy_buffer(np.concatenate(planes), "nv12")"""
_SHARING = """\
display = field(field(field(gpu, {at[AVBufferRef.data]}), HWCTX), 0)
ctypes.pythonapi.PyCapsule_New.restype = ctypes.py_object
context = ov.VAContext(core, ctypes.pythonapi.PyCapsule_New(display, None, None))
# OpenVINO remembers a surface by its number, so no decoder may end while this context is in use.
planes = {{}}


def give(request, names, frame):
    surface, (width, height) = frame.data[3], frame.size
    if (width, height) != {size}:
        raise OSError(f"The model was not compiled for frames of {{width}}x{{height}}.")
    if surface not in planes:
        planes[surface] = context.create_tensor_nv12(height, width, surface)
    for name, plane in zip(names, planes[surface]):
        request.set_tensor(name, plane)

"""


def decoder_lines(held_frames: int, keeps_surfaces: bool) -> str:
    """Defines `Decoder`. It yields surfaces, or else PyAV's frames."""
    layouts = (
        f"    {version}: {tuple(offsets(version)[name] for name in _FIELDS)},"
        for version in AVCODEC_VERSIONS
    )
    result = _KEPT if keeps_surfaces else _COPIED
    return _DECODER.format(
        layouts="\n".join(layouts), at=FIXED_OFFSETS, held=held_frames, result=result
    )


def sharing_lines(size: tuple[int, int]) -> str:
    """Defines `context` and `give`. It needs `core`."""
    return _SHARING.format(at=FIXED_OFFSETS, size=size)
