"""A fix in C++."""

import json
from typing import Any

from ovdiag.diagnosis.snippets.recipe import Recipe

_FEEDS = {
    "copy": ["request.get_input_tensor(i).set_shape(shapes[i]);",
             "frame[i].copy_to(request.get_input_tensor(i));"],
    "shared": ["// ov::Tensor(type, shape, pointer) wraps a buffer of your own without a copy.",
               "request.set_input_tensor(i, frame[i]);"],
    "host": ["request.set_input_tensor(i, frame[i]);"],
}  # fmt: skip


def cpp_program(recipe: Recipe) -> str:
    shapes = ", ".join(
        f"ov::Shape{{{', '.join(map(str, port.data_shapes[0]))}}}" for port in recipe.inputs
    )
    body = [
        "ov::Core core;",
        f"auto model = core.read_model({_literal(recipe.file)});",
        *([_reshape(recipe)] if recipe.reshapes else []),
        f"ov::AnyMap config{_literal(recipe.config).removeprefix('ov::AnyMap')};",
        f"auto compiled = core.compile_model(model, {_literal(recipe.device)}, config);  // once",
        f"const std::vector<ov::Shape> shapes{{{shapes}}};",
        "",
        *_slots(recipe),
        "",
        *_loop(recipe),
    ]
    head = [f"// {recipe.heading}", "#include <cstring>", "#include <iostream>",
            "#include <openvino/openvino.hpp>", "", "int main() {"]  # fmt: skip
    return "\n".join([*head, *(f"    {line}".rstrip() for line in body), "}"]) + "\n"


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        entries = ", ".join(f"{{{_literal(key)}, {_literal(item)}}}" for key, item in value.items())
        return f"ov::AnyMap{{{entries}}}"
    return json.dumps(value, ensure_ascii=False)


def _reshape(recipe: Recipe) -> str:
    entries = ", ".join(
        f"{{{index}, ov::PartialShape({_literal(port.shape)})}}"
        for index, port in enumerate(recipe.inputs)
    )
    return f"model->reshape(std::map<size_t, ov::PartialShape>{{{entries}}});"


def _slots(recipe: Recipe) -> list[str]:
    make = "ov::Tensor"
    if recipe.feed == "host":
        make = f"core.get_default_context({_literal(recipe.device)}).create_host_tensor"
    return [
        f"const size_t in_flight = {recipe.requests if recipe.settings.mode == 'async' else 1};",
        "std::vector<ov::InferRequest> requests;  // made once, not for each frame",
        "std::vector<std::vector<ov::Tensor>> frames(in_flight);",
        "for (auto& frame : frames) {",
        "    requests.push_back(compiled.create_infer_request());",
        "    for (size_t i = 0; i < shapes.size(); ++i)",
        f"        frame.push_back({make}(compiled.input(i).get_element_type(), shapes[i]));",
        "}",
    ]


def _loop(recipe: Recipe) -> list[str]:
    show = "std::cout << request.get_output_tensor(0).get_shape() << '\\n';"
    is_async = recipe.settings.mode == "async"
    collect = ["if (index >= in_flight) {", "    request.wait();", f"    {show}", "}"]
    turn = [
        "auto& request = requests[index % in_flight];",
        "auto& frame = frames[index % in_flight];",
        *(collect if is_async else []),
        "for (size_t i = 0; i < frame.size(); ++i) {",
        "    std::memset(frame[i].data(), 0, frame[i].get_byte_size());  // decode into it",
        *(f"    {line}" for line in _FEEDS[recipe.feed]),
        "}",
        *(["request.start_async();"] if is_async else ["request.infer();", show]),
    ]
    return [
        "for (size_t index = 0; index < 2 * in_flight; ++index) {",
        *(f"    {line}" for line in turn),
        "}",
        *(["for (auto& request : requests) request.wait();"] if is_async else []),
    ]
