"""Shapes for dynamic inputs: typical ones first, each tried against the model's own constraints.

They are tried by reshaping a clone, never by inferring, since a failed inference damages a model.
"""

import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import openvino as ov

from ovdiag.errors import BadInputError

Shape = tuple[int, ...]
# What a free dimension stands for. Dimensions with one role get one size.
_BATCH, _LENGTH, _SAMPLES, _PAST, _CHANNELS, _HEIGHT, _WIDTH = range(7)
_TYPICAL = {
    _BATCH: 1,
    _LENGTH: 128,
    _SAMPLES: 16000,
    _PAST: 0,
    _CHANNELS: 3,
    _HEIGHT: 224,
    _WIDTH: 224,
}
# Squares that networks are trained at. A model that refuses the large ones and not the small ones
# usually limits only the height, as readers of text lines do, so their shapes come between.
_PICTURES = (
    *((side, side) for side in (256, 640, 512, 416, 320, 384, 299, 227, 128, 112, 96)),
    *((height, width) for height in (48, 32, 64) for width in (320, 192, 128)),
    *((side, side) for side in (64, 32, 28)),
)
_LENGTHS = (64, 32, 16, 8, 512, 256, 1)
_MOST_CHANNELS = 4
_SEARCH_S = 20.0


@dataclass(frozen=True)
class _Port:
    index: int
    shape: Any
    # For each dimension; None where it is fixed.
    roles: tuple[int | None, ...]
    names: tuple[str, ...]


def guess_shapes(
    model: Any,
    given: dict[int, Shape],
    names: dict[str, list[str]],
    picture: tuple[int, int] | None = None,
) -> dict[int, Shape]:
    """For the inputs that are not `given`. `names` are the dimensions' own, by input.

    `picture` is a height and a width to try first.
    """
    shapes = {i: port.get_partial_shape() for i, port in enumerate(model.inputs) if i not in given}
    fixed = {i: tuple(shape.to_shape()) for i, shape in shapes.items() if shape.is_static}
    if len(fixed) == len(shapes):
        return fixed
    linked = {
        name: size
        for index, shape in given.items()
        for name, size in zip(_names_of(model, index, names), shape, strict=False)
        if name
    }
    deadline, tried = time.monotonic() + _SEARCH_S, []
    usual = _TYPICAL | dict(zip((_HEIGHT, _WIDTH), picture or (), strict=False))
    for ports, sizes in _candidates(
        model, [i for i in shapes if i not in fixed], given, names, usual
    ):
        guess = {port.index: _filled(port, _within(ports, sizes), linked) for port in ports}
        if guess not in tried:
            tried.append(guess)
            if fits(model, given | guess):
                return fixed | guess
        if time.monotonic() > deadline:
            break
    if all(shape.rank.is_static for shape in shapes.values()):
        # Some models cannot be made static at all, and still run.
        return fixed | tried[0]
    raise BadInputError("No usual shape fits this model's inputs. Set one, such as 1x3x224x224.")


def is_state(model: Any, index: int) -> bool:
    """Recurrent state comes back as an output of the same shape, and is not the only input."""
    port = model.inputs[index]
    shape = str(port.get_partial_shape())
    alike = any(str(output.get_partial_shape()) == shape for output in model.outputs)
    return index > 0 and port.get_element_type().is_real() and alike


def is_beam_index(port: Any) -> bool:
    """A language model's input that says which row of its state each row continues."""
    return "beam_idx" in port.get_names()


def free_sizes(model: Any, index: int, rank: int) -> Iterator[tuple[int, int, bool]]:
    """Each free dimension but the channels: its axis, its least size and whether it is a width."""
    port = _port(model, index, rank, ())
    for axis, role in enumerate(port.roles):
        if role not in (None, _CHANNELS):
            yield axis, port.shape[axis].get_min_length(), role == _WIDTH


def _names_of(model: Any, index: int, names: dict[str, list[str]]) -> tuple[str, ...]:
    return tuple(next((names[n] for n in model.inputs[index].get_names() if n in names), ()))


def _candidates(
    model: Any,
    free: list[int],
    given: dict[int, Shape],
    names: dict[str, list[str]],
    usual: dict[int, int],
) -> Iterator[tuple[list[_Port], dict[int, int]]]:
    unranked = any(model.inputs[i].get_partial_shape().rank.is_dynamic for i in free)
    readings = [
        [_port(model, index, rank, _names_of(model, index, names)) for index in free]
        for rank in ((4, 2, 3, 1, 0, 5) if unranked else (0,))
    ]
    # Inputs that the user has shaped set the sizes of the others.
    typical = dict(usual)
    for index, shape in given.items():
        roles = _port(model, index, len(shape), _names_of(model, index, names)).roles
        typical |= {r: size for r, size in zip(roles, shape, strict=False) if r is not None}
    for ports in readings:
        yield ports, typical
    for ports in readings:
        # Any one input may be state, whose batch need not come first.
        for port in (p for p in ports[1:] if model.inputs[p.index].get_element_type().is_real()):
            batched = replace(port, roles=tuple(None if r is None else _BATCH for r in port.roles))
            yield [batched if each is port else each for each in ports], typical
    for change, ports in itertools.product(_changes(model), readings):
        yield ports, typical | change


def _changes(model: Any) -> Iterator[dict[int, int]]:
    for channels in (3, 1):
        for height, width in ((224, 224), *_PICTURES):
            yield {_CHANNELS: channels, _HEIGHT: height, _WIDTH: width}
    # A free dimension that meets weights must equal one of theirs.
    weights = (node for node in model.get_ordered_ops() if node.get_type_name() == "Constant")
    sizes = dict.fromkeys(size for node in weights for size in node.get_output_shape(0) if size)
    for size in (*_LENGTHS, *sizes):
        yield {_LENGTH: size, _SAMPLES: size, _CHANNELS: size}
        yield {_BATCH: size}


def _port(model: Any, index: int, rank_if_unknown: int, names: tuple[str, ...]) -> _Port:
    port = model.inputs[index]
    shape = port.get_partial_shape()
    if shape.rank.is_dynamic:
        shape = ov.PartialShape([-1] * rank_if_unknown)
    roles = _usual_roles(model, index, shape)
    if any("batch" in name.lower() for name in names):
        roles = [_LENGTH if role == _BATCH else role for role in roles]
    for axis, name in enumerate(names[: len(roles)]):
        if "batch" in name.lower():
            roles[axis] = _BATCH
        elif "past" in name.lower() and "+" not in name:
            roles[axis] = _PAST
    free = (role if size.is_dynamic else None for role, size in zip(roles, shape, strict=True))
    return _Port(index, shape, tuple(free), names)


def _usual_roles(model: Any, index: int, shape: Any) -> list[int]:
    port, rank = model.inputs[index], len(shape)
    layout, is_real = port.get_node().get_layout(), port.get_element_type().is_real()
    letters = {"N": _BATCH, "C": _CHANNELS, "H": _HEIGHT, "W": _WIDTH}
    if not layout.empty and any(map(layout.has_name, letters)):
        axes = {
            layout.get_index_by_name(k) % rank: v for k, v in letters.items() if layout.has_name(k)
        }
        return [axes.get(axis, _LENGTH) for axis in range(rank)]
    if rank == 4 and "past" in port.get_any_name().lower():
        return [_BATCH, _LENGTH, _PAST, _LENGTH]
    if rank >= 4:
        last = shape[rank - 1].is_static and shape[rank - 1].get_length() <= _MOST_CHANNELS
        picture = [_HEIGHT, _WIDTH, _CHANNELS] if last else [_CHANNELS, _HEIGHT, _WIDTH]
        return [_BATCH] * (rank - 3) + picture
    if is_state(model, index) and sum(size.is_dynamic for size in shape) == 1:
        return [_BATCH] * rank
    if rank == 1:
        return [_BATCH if index or is_beam_index(port) else _SAMPLES if is_real else _LENGTH]
    return [_BATCH, *[_SAMPLES if is_real and rank == 2 and not index else _LENGTH] * rank][:rank]


def _within(ports: list[_Port], sizes: dict[int, int]) -> dict[int, int]:
    """One input's bounds hold for every dimension with the same role."""
    bounded = dict(sizes)
    for port in ports:
        for role, size in zip(port.roles, port.shape, strict=True):
            if role is not None:
                bounded[role] = _clamped(bounded[role], size)
    return bounded


def _clamped(wanted: int, size: Any) -> int:
    most = size.get_max_length()
    return int(max(size.get_min_length(), wanted if most < 0 else min(wanted, most)))


def _filled(port: _Port, sizes: dict[int, int], linked: dict[str, int]) -> Shape:
    shape = []
    for role, size, name in itertools.zip_longest(
        port.roles, port.shape, port.names[: len(port.roles)]
    ):
        wanted = size.get_length() if role is None else linked.get(name, sizes[role])
        shape.append(_clamped(wanted, size))
    return tuple(shape)


def fits(model: Any, shapes: dict[int, Shape]) -> bool:
    trial = model.clone()
    outputs = [output for node in trial.get_ops() for output in node.outputs()]
    ranks = [output.get_partial_shape().rank for output in outputs]
    try:
        trial.reshape({i: ov.PartialShape(list(shape)) for i, shape in shapes.items()})
    except RuntimeError:
        return False
    # Squeeze quietly keeps a dimension that is not 1 here, and then fails when it runs.
    return all(
        rank.compatible(output.get_partial_shape().rank)
        for rank, output in zip(ranks, outputs, strict=True)
    )
