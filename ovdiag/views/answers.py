"""Pixels, and how far two models' answers agree, in words."""

from ovdiag.records.agreement import BOXES, CLASSES, LEAST_TELLING_FRAMES, NEXT_TOKENS, Agreement
from ovdiag.records.run import ModelInfo
from ovdiag.records.thresholds import SAME_DIFFERENCE
from ovdiag.settings.pixels import BY_MODEL, CROP, LETTERBOX, PAD, STRETCH, Pixels
from ovdiag.views.figures import count, percent

SAY_PIXELS = "Say so with --pixels raw, yolo or imagenet, or with --mean and --scale."
# Wrong pixels make a detector find hundreds of boxes. Few real scenes hold this many.
_CROWD_BOXES = 80
RESIZED = {STRETCH: "stretched", LETTERBOX: "letterboxed", CROP: "cropped", PAD: "padded"}


def pixels_caption(pixels: Pixels) -> str:
    """Such as "RGB, divided by 255, letterboxed"."""
    parts = ["RGB" if pixels.is_rgb else "BGR"]
    for verb, values in (("less", pixels.mean), ("divided by", pixels.scale)):
        if values and pixels.is_scaled and any(values):
            parts.append(f"{verb} {' '.join(f'{value:.4g}' for value in values)}")
    if not pixels.is_scaled:
        parts = [f"{parts[0]} from 0 to 255"]
    return ", ".join(filter(None, [*parts, RESIZED.get(pixels.resize or "")]))


def pixels_sentence(pixels: Pixels) -> str:
    if not pixels.is_known:
        return ""
    who = "the model states" if pixels.stated_by == BY_MODEL else "you said"
    return f"The pixels were as {who}: {pixels_caption(pixels)}."


def pixels_alert(model: ModelInfo | None) -> str:
    if not (model and model.stated_pixels.is_known) or model.pixels.has_values_of(
        model.stated_pixels
    ):
        return ""
    return (
        f"You gave the pixels as {pixels_caption(model.pixels)}, but the model states "
        f"{pixels_caption(model.stated_pixels)}. Yours were used."
    )


def crowd_alert(found: Agreement | None) -> str:
    if not (found and found.kind == BOXES and found.of > _CROWD_BOXES * found.frames):
        return ""
    return (
        f"Your model finds {found.of // found.frames} boxes a frame. Unless the scene is that "
        "crowded, its pixels are stated wrongly."
    )


def agreement_phrase(found: Agreement) -> str:
    """Such as "finds 121 of 129 boxes, and adds 4"."""
    if found.kind == CLASSES:
        return f"gives the same class for {found.same:,} of {count(found.of, 'picture')}"
    if found.kind == NEXT_TOKENS:
        return f"picks the same next token at {percent(found.share or 0)} of {found.of:,} places"
    if found.kind == BOXES:
        return f"finds {found.same:,} of {_boxes(found.of)}, and adds {found.added or 'none'}"
    return f"gives masks that overlap by {percent(found.share or 0)}"


def answers_phrase(agreement: Agreement | None, difference: float | None) -> str:
    """Returns what follows "It", such as "gives the same outputs"."""
    if agreement and agreement.of:
        rest = (
            f". Its other outputs differ by {percent(difference)}"
            if difference and not agreement.covers_all
            else ""
        )
        return agreement_phrase(agreement) + rest
    if agreement:
        return f"had nothing to find in {count(agreement.frames, 'frame')}"
    if difference is None:
        return "was not compared"
    return (
        "gives the same outputs"
        if difference <= SAME_DIFFERENCE
        else f"gives outputs that differ by {percent(difference)}"
    )


def why_unproven(found: Agreement) -> str:
    """Says why these counts do not prove 95%. Empty if they do, or if they plainly fall short."""
    if found.lost_class is not None:
        return f"It loses most of class {found.lost_class}."
    if found.is_proven or found.falls_short or found.kind == NEXT_TOKENS:
        return ""
    frames = count(found.frames, "frame")
    if found.telling_frames >= LEAST_TELLING_FRAMES:
        return f"{frames} are too few to prove 95%. Give a longer video, or more pictures."
    if found.frames < LEAST_TELLING_FRAMES:
        return (
            f"Only {frames} could judge it, which proves nothing. Give at least 60 different ones."
        )
    if found.kind == CLASSES:
        return "The frames prove nothing: too few are of a clear class other than the commonest."
    some = f"in only {found.telling_frames} of" if found.telling_frames else "in none of"
    return (
        f"The original finds something {some} the {frames}, so they prove nothing. "
        "Give frames that show what it must find."
    )


def preview_sentence(found: Agreement | None) -> str:
    """Takes the model's answers set against themselves, which counts what it finds."""
    if found is None:
        return "The model gives no classes, boxes or mask, so ovdiag cannot show its answers."
    frames = count(found.frames, "frame")
    if found.kind == CLASSES:
        return "These are its classes. With the wrong pixels they are unsure, or all alike."
    if not found.telling_frames:
        return f"It finds nothing in {frames}. Either they are empty, or the pixels are wrong."
    boxes = f": {_boxes(found.of)}" if found.kind == BOXES else ""
    return f"It finds something in {found.telling_frames} of {frames}{boxes}. Do they look right?"


def _boxes(number: int) -> str:
    return f"{number:,} {'box' if number == 1 else 'boxes'}"
