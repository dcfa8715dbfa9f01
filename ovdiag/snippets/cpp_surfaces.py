"""A fix in C++ that decodes with FFmpeg on the GPU, and gives the surfaces to the model."""

import re

from ovdiag.settings.sources import OVERLAPPED
from ovdiag.snippets.cpp import extension_lines, literal
from ovdiag.snippets.pixels import nv12_steps, unknown_remark
from ovdiag.snippets.recipe import WHY_RESET, Recipe

# One is too few: a frame is decoded from the one before, and so waits for its inference.
_FRAMES_AHEAD = 3
_PROGRAM = """\
// {heading} Give it the video.
// Link it with -lopenvino -lavformat -lavcodec -lavutil -lOpenCL.
#include <deque>
#include <iostream>
#include <map>
#include <openvino/openvino.hpp>
#include <openvino/runtime/intel_gpu/ocl/va.hpp>
#include <utility>
extern "C" {{
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/hwcontext_vaapi.h>
}}

void check(bool is_fine, const char* fault) {{
    if (!is_fine) throw std::runtime_error(fault);
}}

int main(int count, char** words) try {{
    const size_t in_flight = {requests};
    // The GPU decodes this many frames ahead of inference. That needs no thread.
    const size_t ahead = {ahead};
    AVFormatContext* video = nullptr;
    check(count == 2 && avformat_open_input(&video, words[1], nullptr, nullptr) == 0 &&
          avformat_find_stream_info(video, nullptr) >= 0, "Give a video that can be opened.");
    const int stream = av_find_best_stream(video, AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
    check(stream >= 0, "The file holds no video.");
    const AVCodecParameters* stated = video->streams[stream]->codecpar;
    AVCodecContext* decoder = avcodec_alloc_context3(avcodec_find_decoder(stated->codec_id));
    avcodec_parameters_to_context(decoder, stated);
    const char* node = "/dev/dri/renderD128";  // with several GPUs, that of Intel's
    AVBufferRef*& gpu = decoder->hw_device_ctx;
    check(av_hwdevice_ctx_create(&gpu, AV_HWDEVICE_TYPE_VAAPI, node, nullptr, 0) == 0,
          "VA-API does not start.");
    decoder->extra_hw_frames = in_flight + ahead + 1;
    decoder->hwaccel_flags |= AV_HWACCEL_FLAG_ALLOW_PROFILE_MISMATCH;
    check(avcodec_open2(decoder, decoder->codec, nullptr) == 0, "The decoder does not open.");

    ov::Core core;
    void* own = reinterpret_cast<AVHWDeviceContext*>(gpu->data)->hwctx;
    ov::intel_gpu::ocl::VAContext context(core, static_cast<AVVAAPIDeviceContext*>(own)->display);
{compiling}

    std::vector<ov::InferRequest> requests;
    // Each request holds its frame, so that the decoder cannot write over the surface.
    std::vector<AVFrame*> held(in_flight);
    for (size_t i = 0; i < in_flight; ++i) requests.push_back(compiled.create_infer_request());
    // OpenVINO remembers a surface by its number. Give each new decoder a new context.
    using Plane = ov::intel_gpu::ocl::VASurfaceTensor;
    std::map<VASurfaceID, std::pair<Plane, Plane>> planes;
    AVPacket* packet = av_packet_alloc();
    AVFrame* next = av_frame_alloc();
    std::deque<AVFrame*> decoded;
    size_t frames = 0;
    for (bool goes_on = true; goes_on; av_packet_unref(packet)) {{
        goes_on = av_read_frame(video, packet) == 0;
        if (goes_on && packet->stream_index != stream) continue;
        avcodec_send_packet(decoder, goes_on ? packet : nullptr);
        while (avcodec_receive_frame(decoder, next) == 0)
            decoded.push_back(std::exchange(next, av_frame_alloc()));
        for (; decoded.size() > (goes_on ? ahead : 0); decoded.pop_front(), ++frames) {{
            AVFrame* frame = decoded.front();
            check(frame->format == AV_PIX_FMT_VAAPI, "FFmpeg went on in software.");
            const auto* pool = reinterpret_cast<AVHWFramesContext*>(frame->hw_frames_ctx->data);
            check(pool->sw_format == AV_PIX_FMT_NV12, "OpenVINO takes only NV12 surfaces.");
            check(frame->width == {width} && frame->height == {height}, "The size differs.");
            const VASurfaceID surface = reinterpret_cast<uintptr_t>(frame->data[3]);
            if (!planes.count(surface))
                planes.emplace(surface, context.create_tensor_nv12({height}, {width}, surface));
            auto& request = requests[frames % in_flight];
            if (frames >= in_flight) request.wait();  // and use its outputs
            av_frame_free(&held[frames % in_flight]);
            held[frames % in_flight] = frame;
            request.set_input_tensor({index}, planes.at(surface).first);
            request.set_input_tensor({index} + 1, planes.at(surface).second);
{starting}
        }}
    }}
    check(frames > 0, "No frame was decoded.");
    for (size_t i = 0; i < std::min(frames, in_flight); ++i) requests[i].wait();
    std::cout << frames << " frames, " << requests[0].get_output_tensor(0).get_shape() << '\\n';
}} catch (const std::exception& error) {{
    std::cerr << error.what() << '\\n';
    return 1;
}}
"""


def surfaces_in_cpp(recipe: Recipe) -> str:
    assert recipe.footage
    width, height = recipe.footage.even_size
    is_async = recipe.settings.mode == "async"
    overlaps = is_async or recipe.settings.decode == OVERLAPPED
    starting = [
        *[f"request.reset_state();  // {WHY_RESET}"] * recipe.stateful,
        "request.start_async();",
        *["request.wait();"] * (not overlaps),
    ]
    return _PROGRAM.format(
        heading=recipe.heading,
        requests=recipe.requests if is_async else 1,
        ahead=_FRAMES_AHEAD * (recipe.settings.decode == OVERLAPPED),
        compiling="\n".join(f"    {line}" for line in _compiling(recipe)),
        starting="\n".join(f"            {line}" for line in starting),
        width=width,
        height=height,
        index=recipe.inputs.index(recipe.picture),
    )


def _compiling(recipe: Recipe) -> list[str]:
    assert recipe.footage
    port, (width, height) = recipe.picture, recipe.footage.even_size
    index, shape = recipe.inputs.index(port), ", ".join(map(str, port.data_shapes[0]))
    reshape = f"model->reshape(std::map<size_t, ov::PartialShape>{{{{{index}, {{{shape}}}}}}});"
    return [
        *extension_lines(recipe),
        f"auto model = core.read_model({literal(recipe.file)});",
        *[reshape] * (recipe.reshapes or port.dynamic),
        "using namespace ov::preprocess;",
        "PrePostProcessor steps(model);",
        f"auto& input = steps.input(size_t{{{index}}});",
        f"input.model().set_layout({literal(port.layout)});",
        'input.tensor().set_element_type(ov::element::u8).set_layout("NHWC");',
        'input.tensor().set_color_format(ColorFormat::NV12_TWO_PLANES, {"y", "uv"});',
        "input.tensor().set_memory_type(ov::intel_gpu::memory_type::surface);",
        f"input.tensor().set_spatial_static_shape({height}, {width});",
        *(
            f"input.preprocess().{_in_cpp(step)};"
            for step in nv12_steps(port, recipe.footage, recipe.pixels, True)
        ),
        *(line.replace("#", "//", 1) for line in unknown_remark(recipe.pixels)),
        f"auto compiled = core.compile_model(steps.build(), context, {literal(recipe.config)});",
    ]


def _in_cpp(step: str) -> str:
    """OpenVINO's preprocessing has the same calls in both languages."""
    step = re.sub(r"ov\.preprocess\.(\w+)\.", r"\1::", step).replace("ov.Type.", "ov::element::")
    return step.replace("[", "{").replace("]", "}")
