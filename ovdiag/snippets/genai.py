"""A language model's fix, as the arguments of GenAI's LLMPipeline."""

from collections.abc import Mapping

from ovdiag.settings import Settings
from ovdiag.snippets.recipe import Recipe
from ovdiag.views.captions import model_name
from ovdiag.views.quoting import cpp_config_argument, in_code, shell_line


def folder_name(settings: Settings) -> str:
    """Returns the name of the model's folder, or the one suggested for its compressed copy."""
    name = model_name(settings).removesuffix(".xml")
    return f"{name}-{settings.weights}" if settings.weights else name


def pipeline_in_python(folder: str, device: str, config: Mapping[str, object]) -> str:
    """`folder` is code, such as a quoted path."""
    arguments = f", **{in_code(dict(config))}" if config else ""
    return f"pipe = openvino_genai.LLMPipeline({folder}, {in_code(device)}{arguments})"


def pipeline_in_cpp(folder: str, device: str, config: Mapping[str, object]) -> str:
    arguments = cpp_config_argument(config)
    return f"ov::genai::LLMPipeline pipe({folder}, {in_code(device)}{arguments});"


def _config(recipe: Recipe) -> dict[str, object]:
    usual = "" if recipe.settings.hint else "PERFORMANCE_HINT"
    return {key: value for key, value in recipe.config.items() if key != usual}


def _heading(recipe: Recipe, mark: str) -> list[str]:
    settings, folder = recipe.settings, folder_name(recipe.settings)
    saving = ["ovdiag", "optimize", f"./{model_name(settings)}", "--only", settings.weights or ""]
    how = [shell_line([*saving, "--save-model", f"./{folder}"])] if settings.weights else []
    return [f"{mark} {line}" for line in (recipe.heading, *how)]


def genai_in_python(recipe: Recipe) -> str:
    own = "Path(__file__).parent"
    folder = own if recipe.is_beside_model else in_code(folder_name(recipe.settings))
    lines = [
        *_heading(recipe, "#"),
        *(["from pathlib import Path", ""] if recipe.is_beside_model else []),
        "import openvino_genai",
        "",
        pipeline_in_python(folder, recipe.device, _config(recipe)),
        'print(pipe.generate("Why is the sky blue?", max_new_tokens=64))',
    ]
    return "\n".join(lines) + "\n"


def genai_in_cpp(recipe: Recipe) -> str:
    folder = in_code(folder_name(recipe.settings))
    lines = [
        *_heading(recipe, "//"),
        "#include <iostream>",
        "#include <openvino/genai/llm_pipeline.hpp>",
        "",
        "int main() {",
        f"    {pipeline_in_cpp(folder, recipe.device, _config(recipe))}",
        '    std::cout << pipe.generate("Why is the sky blue?", ov::genai::max_new_tokens(64));',
        "}",
    ]
    return "\n".join(lines) + "\n"
