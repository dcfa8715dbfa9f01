"""A fix in C++."""

import json
from typing import Any

from ovdiag.snippets.recipe import WHY_RESET, Recipe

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
        *extension_lines(recipe),
        *_compile(recipe),
        f"const std::vector<ov::Shape> shapes{{{shapes}}};",
        "",
        *_slots(recipe),
        "",
        *_loop(recipe),
    ]
    headers = ("cstring", "fstream", "iostream", "openvino/openvino.hpp")
    head = [f"// {recipe.heading}", *(f"#include <{name}>" for name in headers), "", "int main() {"]
    return "\n".join([*head, *(f"    {line}".rstrip() for line in body), "}"]) + "\n"


def literal(value: Any) -> str:
    if isinstance(value, dict):
        entries = ", ".join(f"{{{literal(key)}, {literal(item)}}}" for key, item in value.items())
        return f"ov::AnyMap{{{entries}}}"
    return json.dumps(value, ensure_ascii=False)


def extension_lines(recipe: Recipe) -> list[str]:
    name = recipe.extension
    # A Python package carries a library of its own name.
    library = f"lib{name}.so" if name and name.isidentifier() else name
    return [f"core.add_extension({literal(library)});"] if library else []


def _compile(recipe: Recipe) -> list[str]:
    file, device = literal(recipe.file), literal(recipe.device)
    if recipe.is_blob:
        opening = f"std::ifstream blob({file}, std::ios::binary);"
        return [opening, f"auto compiled = core.import_model(blob, {device});  // once"]
    lines = [
        f"auto model = core.read_model({file});",
        *([_reshape(recipe)] if recipe.reshapes else []),
    ]
    if recipe.settings.input_type:
        lines.append("ov::preprocess::PrePostProcessor steps(model);")
        lines += [
            f"steps.input(size_t{{{index}}}).tensor().set_element_type(ov::element::{port.type});"
            for index, port in enumerate(recipe.inputs)
        ]
        lines.append("model = steps.build();")
    return [
        *lines,
        f"ov::AnyMap config{literal(recipe.config).removeprefix('ov::AnyMap')};",
        f"auto compiled = core.compile_model(model, {device}, config);  // once",
    ]


def _reshape(recipe: Recipe) -> str:
    entries = ", ".join(
        f"{{{index}, ov::PartialShape({literal(port.shape)})}}"
        for index, port in enumerate(recipe.inputs)
    )
    return f"model->reshape(std::map<size_t, ov::PartialShape>{{{entries}}});"


def _slots(recipe: Recipe) -> list[str]:
    make = "ov::Tensor"
    if recipe.feed == "host":
        make = f"core.get_default_context({literal(recipe.device)}).create_host_tensor"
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
        *([f"request.reset_state();  // {WHY_RESET}"] if recipe.stateful else []),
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
