"""Language models against OpenVINO GenAI: the figures, the tokens, a trace and a saved folder."""

import argparse
import json
import statistics
import subprocess
import threading
from contextlib import closing, contextmanager
from pathlib import Path

from ovdiag.runner.session import Session
from ovdiag.settings import Settings
from tests.benchmarks.common import in_turn, report_of, spread
from tests.benchmarks.real_models import environment
from tests.support import ROOT

MODELS = {"smol": "HuggingFaceTB/SmolLM2-135M-Instruct", "pythia": "EleutherAI/pythia-160m"}
NEW_TOKENS, ROUNDS = 32, 6
# For each line with a prompt's length, it answers with GenAI's own figures.
TIMES = f"""
import json, sys, numpy as np, openvino as ov, openvino_genai
pipe, random = openvino_genai.LLMPipeline(sys.argv[1], "CPU"), np.random.default_rng()
for line in sys.stdin:
    ids = ov.Tensor(random.integers(10, 9000, (1, int(line))))
    done = pipe.generate(ids, max_new_tokens={NEW_TOKENS}, ignore_eos=True).perf_metrics
    print(json.dumps([done.get_ttft().mean, 1000 / done.get_tpot().mean]), flush=True)
"""
# Both loops run on GenAI's OpenVINO, since another release may round differently.
TOKENS = f"""
import sys, numpy as np, openvino as ov, openvino_genai
from ovdiag.engine.language.generating import Generating
from ovdiag.engine.model import describe
from ovdiag.records.protocol import Load
from ovdiag.settings import Settings
path, core = sys.argv[1] + "/openvino_model.xml", ov.Core()
model, settings = core.read_model(path), Settings(path, "CPU")
info, load = describe(model, path, settings), Load(settings, (), None, 2**40)
ours = Generating(core, model, info, load, lambda event: None)
pipe, same = openvino_genai.LLMPipeline(sys.argv[1], "CPU"), []
for seed, length in enumerate((32, 32, 1024, 1024)):
    ids = np.random.default_rng(seed).integers(10, 9000, length)
    theirs = pipe.generate(ov.Tensor(ids[None]), max_new_tokens={NEW_TOKENS}).tokens[0]
    same.append(list(ours.tokens(ids, len(theirs))) == theirs)
print(sum(same), "of", len(same))
"""
CHAT = """
import json, sys, openvino_genai
pipe, text, own = openvino_genai.LLMPipeline(sys.argv[1], "CPU"), open(sys.argv[2]).read(), []
for turn in range(12):
    prompt = f"{turn}. Sum this up: {text[40 * turn :][:900]}"
    done = pipe.generate([prompt], max_new_tokens=48, ignore_eos=True).perf_metrics
    own.append((done.get_ttft().mean, done.get_tpot().mean))
first_ms, token_ms = (sum(each) / len(each) for each in zip(*own[1:]))
open(sys.argv[3], "w").write(json.dumps([first_ms, 1000 / token_ms]))
"""


def exported(folder, name):
    if not (model := folder / f"{name}-f16").exists():
        tools = environment(folder / "export", "optimum-intel[openvino]")
        export = ["export", "openvino", "-m", MODELS[name], "--weight-format", "fp16", model]
        subprocess.run([tools / "bin/optimum-cli", *export], check=True)
    return model


def compressed(model, kind):
    """Returns the saved folder, and the gain that ovdiag promised for it."""
    saved = model.with_name(model.name.replace("f16", kind))
    if not (plan := saved.with_suffix(".json")).exists():
        report = report_of("optimize", model, "--only", kind, "--save-model", saved)
        plan.write_text(json.dumps(report["plan"]))
    return saved, json.loads(plan.read_text())["speedup"]


@contextmanager
def genai_on(python, model):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([python, "-c", TIMES, model], **pipes) as program:

        def answer(prompt_tokens):
            print(prompt_tokens, file=program.stdin, flush=True)
            return json.loads(program.stdout.readline())

        yield answer


def against_genai(python, model, prompt_tokens):
    settings = Settings(str(model), "CPU", prompt_tokens=prompt_tokens, new_tokens=NEW_TOKENS)
    with closing(Session(settings, threading.Event())) as ours, genai_on(python, model) as theirs:
        ours.make_ready()
        theirs(prompt_tokens)
        pairs = in_turn(
            lambda: ours.run(None, NEW_TOKENS - 1), lambda: theirs(prompt_tokens), ROUNDS
        )
        first_ms, speed = map(statistics.fmean, zip(*(own for _, own in pairs), strict=True))
        found = ours.snapshot().generation
    return (
        f"{prompt_tokens} in: first token {found.first_token_ms / first_ms:.2f} of {first_ms:.0f} "
        f"ms, tokens a second {found.tokens_per_s / speed:.2f} of {speed:.0f}"
    )


def gain_in_genai(python, before, after):
    with genai_on(python, before) as a, genai_on(python, after) as b:
        pairs = list(in_turn(lambda: a(512), lambda: b(512), 1 + ROUNDS))[1:]
    return spread(now[1] / was[1] for was, now in pairs)


def traced(python, model):
    own, text = model.with_name("own.json"), ROOT / "resources/sample-text.txt"
    trace = report_of("trace", "--", python, "-c", CHAT, model, text, own)["trace"]
    found, (first_ms, speed) = trace["models"][0]["generation"], json.loads(own.read_text())
    shares = (found["first_token_ms"] / first_ms, found["tokens_per_s"] / speed)
    return "first token {:.3f}, tokens a second {:.3f}".format(*shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("build/language"))
    folder = parser.parse_args().folder.absolute()
    python = environment(folder / "genai", "openvino-genai") / "bin/python"
    for name in MODELS:
        original = exported(folder, name)
        print(f"{original.name}, traced over its own figures: {traced(python, original)}")
        for model, promised in [
            (original, None),
            *(compressed(original, k) for k in ("int8", "int4")),
        ]:
            if not model.exists():
                print(f"{model.name} was not saved: optimize made no plan with it", flush=True)
                continue
            lines = [against_genai(python, model, tokens) for tokens in (32, 1024)]
            same = subprocess.check_output([python, "-c", TOKENS, model], cwd=ROOT, text=True)
            lines.append(f"the same tokens in {same.strip()}")
            if promised:
                lines.append(
                    f"promised {promised:.2f}, GenAI {gain_in_genai(python, original, model)}"
                )
            print(model.name, *lines, sep="\n    ", flush=True)


if __name__ == "__main__":
    main()
