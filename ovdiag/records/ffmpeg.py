"""Where FFmpeg's structures keep the fields that ovdiag uses, on 64-bit Linux.

Each offset was read from that release's headers: `python -m tests.intel.layouts` does it again.
A field keeps its place within one major version of libavcodec.
"""

# Those of FFmpeg 4, 5, 6, 7, 8 and 9.
AVCODEC_VERSIONS = (58, 59, 60, 61, 62, 63)
_MOVING = {
    "AVCodecContext.extradata": (88, 88, 88, 72, 72, 72),
    "AVCodecContext.extradata_size": (96, 96, 96, 80, 80, 80),
    "AVCodecContext.get_format": (152, 152, 152, 192, 192, 192),
    "AVCodecContext.hw_device_ctx": (1032, 872, 864, 560, 560, 560),
    "AVCodecContext.hw_frames_ctx": (1008, 848, 840, 552, 552, 552),
    "AVFrame.buf": (288, 224, 224, 200, 184, 184),
    "AVHWDeviceContext.hwctx": (24, 24, 24, 16, 16, 16),
    "AVHWFramesContext.height": (80, 80, 80, 72, 72, 72),
    "AVHWFramesContext.initial_pool_size": (64, 64, 64, 56, 56, 56),
    "AVHWFramesContext.sw_format": (72, 72, 72, 64, 64, 64),
    "AVHWFramesContext.width": (76, 76, 76, 68, 68, 68),
}
FIXED_OFFSETS = {
    "AVBufferRef.data": 8,
    "AVFrame.data": 0,
    "AVFrame.format": 116,
    "AVFrame.height": 108,
    "AVFrame.linesize": 64,
    "AVFrame.pts": 136,
    "AVFrame.width": 104,
    "AVPacket.data": 24,
    "AVPacket.pts": 8,
    "AVVAAPIDeviceContext.display": 0,
}


def offsets(avcodec_version: int) -> dict[str, int]:
    column = AVCODEC_VERSIONS.index(avcodec_version)
    return FIXED_OFFSETS | {name: row[column] for name, row in _MOVING.items()}
