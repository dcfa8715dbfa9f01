"""Is attention fused, and can it be paged? The starting run holds the answer."""

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.checks.warm_up import FromTheStart, measure
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.evidence import needed
from ovdiag.records.finding import NOTE, OK, WARNING, Finding
from ovdiag.records.language import BACKEND, NOT_PAGED, PAGED
from ovdiag.views.figures import sentences

_NOT_TRIED = "That was not tried. ovdiag compare times one export against the other."


def judge(found: FromTheStart, case: Case) -> Finding:
    facts = needed(needed(case.start.model, "the model").language, "the model's sizes")
    if case.start.effective.attention == PAGED:
        return case.finding(OK, "Attention is fused and paged.", "GenAI runs it that way too.")
    if not facts.has_fused_attention:
        return case.finding(
            WARNING,
            "Attention is not fused in this file, so GenAI cannot page it.",
            "It has Softmax layers, and no ScaledDotProductAttention. "
            "Long prompts then take more time and memory.",
            f"Export the model again with a current optimum-intel. {_NOT_TRIED}",
        )
    if case.settings.properties.get(BACKEND) == NOT_PAGED:
        action = "GenAI's LLMPipeline uses it by default. That was not tried."
        evidence = "Without it, a long prompt's first token can take twice as long."
        return case.finding(NOTE, "It runs without paged attention.", evidence, action)
    action = f"If your program uses GenAI, a current optimum-intel export may help. {_NOT_TRIED}"
    evidence = sentences(*case.start.effective.notes)
    return case.finding(NOTE, "Paged attention was not to be had.", evidence, action)


CHECK = Check("attention", FromTheStart, measure, judge)
