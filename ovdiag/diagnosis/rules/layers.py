"""Which layers hold the time?"""

from ovdiag.diagnosis.case import Case
from ovdiag.records.finding import NOTE, OK, WARNING, Finding, Layer
from ovdiag.wording.figures import percent, printable

# Below a third of the time, even a perfect kernel would not change the picture.
_DOMINANT_SHARE = 0.33
# For these, optimised kernels exist and are many times faster. For slices and gathers, the
# reference kernel is the usual one.
_HEAVY_TYPES = ("convolution", "fullyconnected", "matmul", "gemm")


def _is_slow_kernel(layer: Layer) -> bool:
    heavy = any(word in layer.type.lower() for word in _HEAVY_TYPES)
    return heavy and "ref" in layer.kernel.lower().split("_")


def judge(case: Case) -> list[Finding]:
    layers = case.evidence.layers
    slow = [layer for layer in layers if _is_slow_kernel(layer)]
    slow_share = sum(layer.share for layer in slow)
    reorder_share = sum(layer.share for layer in layers if "reorder" in layer.type.lower())
    top = layers[0]
    evidence = printable(
        f"The slowest of {len(layers)} layers is {top.name} ({top.type}), with "
        f"{percent(top.share)}. Reference kernels of heavy layers take {percent(slow_share)}, "
        f"and reorders {percent(reorder_share)}."
    )
    figures = {
        "reference_share": slow_share,
        "reorder_share": reorder_share,
        "top_share": top.share,
    }
    if slow_share >= _DOMINANT_SHARE:
        title = f"Unoptimised reference kernels take {percent(slow_share)} of the layers' time."
        evidence = printable(f"{len(slow)} layers use kernels such as {slow[0].kernel}. {evidence}")
        action = "Try static shapes, another precision or a newer driver, or use another device."
        return [case.finding(WARNING, title, evidence, action, figures=figures)]
    if reorder_share >= _DOMINANT_SHARE:
        title = f"Changing memory layouts takes {percent(reorder_share)} of the layers' time."
        action = "See the layer table for where; an input in another layout or type may avoid it."
        return [case.finding(NOTE, title, evidence, action, figures=figures)]
    return [case.finding(OK, "No slow kernels or reorders dominate.", evidence, figures=figures)]
