"""How to mend each habit, in the terms of the framework that the program uses."""

from typing import NamedTuple

from ovdiag.records.traced_model import (
    GENAI,
    NATIVE,
    ONNX_RUNTIME,
    OPENCV,
    OPTIMUM,
    PYTHON,
    ULTRALYTICS,
    TracedModel,
)

FRAMEWORKS = {
    ONNX_RUNTIME: "ONNX Runtime",
    ULTRALYTICS: "Ultralytics",
    OPENCV: "OpenCV",
    GENAI: "GenAI",
    OPTIMUM: "optimum-intel",
}


class Advice(NamedTuple):
    action: str
    example: str = ""


# The advice for each way to call OpenVINO. Each `$` in an example takes the next value.
Ways = dict[str, Advice]


def _own(action: str, python: str, cpp: str) -> Ways:
    return {PYTHON: Advice(action, python), NATIVE: Advice(action, cpp)}


def _provider(action: str, options: str) -> Ways:
    example = f'options |= {{{options}}}\nproviders = [("OpenVINOExecutionProvider", options)]'
    return {ONNX_RUNTIME: Advice(action, example)}


def _pipelines(action: str, config: str = "") -> Ways:
    """Both take the device and the properties where they load a folder."""
    return {
        GENAI: Advice(action, config and f"openvino_genai.LLMPipeline(path, device, **{config})"),
        OPTIMUM: Advice(action, config and f".from_pretrained(path, ov_config={config})"),
    }


def advice(ways: Ways, model: TracedModel, *values: str) -> Advice:
    """Returns the advice that fits how this model is called."""
    api = model.api or PYTHON
    if api not in ways:
        action = ways[PYTHON].action
        return Advice(
            f"{FRAMEWORKS.get(api, 'Its framework')} has no setting for this. "
            f"With OpenVINO's own API: {action[0].lower()}{action[1:]}"
        )
    action, example = ways[api]
    for value in values:
        example = example.replace("$", value, 1)
    return Advice(action, example)


LOAD_ONCE = _own(
    "Do that once, at the start, and keep the compiled model.",
    "core = ov.Core()  # once\ncompiled = core.compile_model(path, device)  # once",
    "ov::Core core;  // once\nauto compiled = core.compile_model(path, device);  // once",
) | {
    **_pipelines("Load the pipeline once, at the start, and keep it."),
    ONNX_RUNTIME: Advice(
        "Make the session once. If it is, each new input shape compiles: pad the inputs to one.",
        "session = onnxruntime.InferenceSession(path, providers=providers)  # once",
    ),
    ULTRALYTICS: Advice(
        "Make the YOLO object once, and give it pictures of one size.", "model = YOLO(path)  # once"
    ),
    OPENCV: Advice(
        "Read the network once, and give it blobs of one size.",
        "net = cv2.dnn.readNet(path)  # once",
    ),
}
ONE_REQUEST = _own(
    "Make one request and reuse it.",
    "request = compiled.create_infer_request()  # once\nfor frame in frames:\n"
    "    request.infer(frame)",
    "auto request = compiled.create_infer_request();  // once\n"
    "while (next_frame()) request.infer();",
)
ONE_QUEUE = _own(
    "Make the queue, or the requests, once and reuse them.",
    "queue = ov.AsyncInferQueue(compiled)  # once\nqueue.set_callback(use_result)\n"
    "for frame in frames:\n    queue.start_async(frame)",
    "std::vector<ov::InferRequest> requests;  // once\n"
    "while (requests.size() < $) requests.push_back(compiled.create_infer_request());",
) | {ULTRALYTICS: Advice("Export the model with batch=1, so that Ultralytics makes no queue.")}
TWO_IN_FLIGHT = _own(
    "Keep two requests in flight. Prepare the next frame while one runs.",
    "queue = ov.AsyncInferQueue(compiled, 2)\nqueue.set_callback(use_result)\n"
    "for frame in frames:\n    queue.start_async(prepare(frame))",
    "current.start_async();\nprepare(next);  // while the device works\n"
    "current.wait();\nstd::swap(current, next);",
) | dict.fromkeys(FRAMEWORKS, Advice("Prepare the next frame on another thread while one runs."))
SHARED_INPUTS = _own(
    "Prepare each frame in the request's own tensor, if the program does not already.",
    "request.get_input_tensor().data[:] = frame",
    "float *values = request.get_input_tensor().data<float>();",
)
SHARED_OUTPUTS = {
    PYTHON: Advice(
        "Pass share_outputs=True. The next call then overwrites the results, so use them first.",
        "results = request.infer(inputs, share_outputs=True)",
    )
}
PLAIN_INPUTS = {
    PYTHON: Advice(
        "Share the inputs and the outputs, if it does not already. What is left is Python's cost "
        "for each call, or a wait for another thread's lock.",
        "results = request.infer(inputs, share_inputs=True, share_outputs=True)",
    )
}
AS_MANY_AS_WANTED = _own(
    "Use the throughput hint, and keep as many requests in flight as it asks for.",
    'compiled = core.compile_model(model, device, {"PERFORMANCE_HINT": "THROUGHPUT"})\n'
    "queue = ov.AsyncInferQueue(compiled)\nqueue.set_callback(use_result)\n"
    "for frame in frames:\n    queue.start_async(prepare(frame))",
    "auto compiled = core.compile_model(model, device,\n"
    "    ov::hint::performance_mode(ov::hint::PerformanceMode::THROUGHPUT));\n"
    "auto count = compiled.get_property(ov::optimal_number_of_infer_requests);",
) | dict.fromkeys(FRAMEWORKS, Advice("Use the throughput hint, and call it from several threads."))
COMPILE_ONCE = _own(
    "Compile it once, and give each worker its own request. "
    "If they call at the same time, use the throughput hint.",
    "compiled = core.compile_model(model, device)  # once\n"
    "request = compiled.create_infer_request()  # in each worker",
    "auto compiled = core.compile_model(model, device);  // once\n"
    "auto request = compiled.create_infer_request();  // in each worker",
) | dict.fromkeys(FRAMEWORKS, Advice("Load it once, and let the workers take turns with it."))
SLEEPING_WAIT = _own(
    "Set GPU_QUEUE_THROTTLE to LOW. Each call may then take a little longer.",
    'core.compile_model(model, device, {"GPU_QUEUE_THROTTLE": "LOW"})',
    'core.compile_model(model, device, {{"GPU_QUEUE_THROTTLE", "LOW"}});',
) | dict.fromkeys(FRAMEWORKS, Advice("Pass OpenVINO the property GPU_QUEUE_THROTTLE=LOW."))
LATENCY_HINT = (
    _own(
        "Use the latency hint, and set no number of streams.",
        'core.compile_model(model, device, {"PERFORMANCE_HINT": "LATENCY"})',
        "core.compile_model(model, device,\n"
        "    ov::hint::performance_mode(ov::hint::PerformanceMode::LATENCY));",
    )
    | _pipelines("Use the latency hint.", '{"PERFORMANCE_HINT": "LATENCY"}')
    | _provider("Use one stream, and set no throughput hint in load_config.", '"num_streams": "1"')
    | {
        ULTRALYTICS: Advice(
            "Export the model with batch=1. Ultralytics then uses the latency hint."
        )
    }
)
THROUGHPUT_HINT = (
    _own(
        "Use the throughput hint.",
        'core.compile_model(model, device, {"PERFORMANCE_HINT": "THROUGHPUT"})',
        "core.compile_model(model, device,\n"
        "    ov::hint::performance_mode(ov::hint::PerformanceMode::THROUGHPUT));",
    )
    | _provider("Use more streams.", '"num_streams": "$"')
    | _pipelines("Use the throughput hint.", '{"PERFORMANCE_HINT": "THROUGHPUT"}')
)
USUAL_PRECISION = {
    **_own("Leave the precision to OpenVINO, unless the results need f32.", "", ""),
    **_pipelines("Leave the precision to OpenVINO, unless the results need f32."),
    **_provider(
        "ONNX Runtime asks for f32 unless it is told otherwise. Do so if the results allow it.",
        '"load_config": json.dumps({"$": {"INFERENCE_PRECISION_HINT": "$"}})',
    ),
    OPENCV: Advice(
        "Use the f16 target, unless the results need f32.",
        "net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL_FP16)",
    ),
}
FIXED_SHAPE = _own(
    "If it never gets another size, reshape the model before compiling it.",
    "model.reshape($)",
    'model->reshape(ov::PartialShape("$"));',
) | {
    ONNX_RUNTIME: Advice("If it never gets another size, export the model with that one."),
    ULTRALYTICS: Advice(
        "If it never gets another size, export it with that imgsz and dynamic=False."
    ),
}
CACHE = (
    _own(
        "Set CACHE_DIR to a folder that survives restarts.",
        'core.set_property({"CACHE_DIR": "cache"})',
        'core.set_property(ov::cache_dir("cache"));',
    )
    | _pipelines("Set CACHE_DIR to a folder that survives restarts.", '{"CACHE_DIR": "cache"}')
    | _provider("Set cache_dir to a folder that survives restarts.", '"cache_dir": "cache"')
    | {OPENCV: Advice("Set OPENCV_DNN_IE_GPU_CACHE_DIR to a folder that survives restarts.")}
)
NAME_THE_GPU = (
    _own('Pass "GPU" to compile_model. If that fails, the error says why.', "", "")
    | _pipelines('Pass "GPU" as the device where the pipeline is loaded.')
    | _provider("Set the provider's device_type to GPU.", '"device_type": "GPU"')
    | {
        ULTRALYTICS: Advice("Name the GPU.", 'model.predict(frame, device="intel:gpu")'),
        OPENCV: Advice("Name the GPU.", "net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL_FP16)"),
    }
)
GIVE_MEMORY_BACK = _own(
    "Limit the input's size. Or make a new request after a large one, and release the memory.",
    "request = compiled.create_infer_request()\ncompiled.release_memory()",
    "request = compiled.create_infer_request();\ncompiled.release_memory();",
) | dict.fromkeys(FRAMEWORKS, Advice("Limit the input's size: scale a large one down, or tile it."))
