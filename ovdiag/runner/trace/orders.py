"""What the probe is asked to do besides watching. probe/changes.cpp reads the rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Rule:
    """How to load one model. What is empty stays as the program has it."""

    # Its path, its file's name or its own name. Without one, it is about any model.
    model: str = ""
    device: str = ""
    file: str = ""
    # None takes a property away.
    properties: Mapping[str, str | None] = field(default_factory=dict)
    # By the number of the input.
    shapes: Mapping[int, str] = field(default_factory=dict)

    def lines(self) -> list[tuple[str, object, str]]:
        lines: list[tuple[str, object, str]] = [
            (word, "", getattr(self, word)) for word in ("model", "device", "file")
        ]
        for key, value in self.properties.items():
            lines.append(("drop", key, "") if value is None else ("set", key, value))
        return lines + [("shape", index, shape) for index, shape in self.shapes.items()]


@dataclass(frozen=True)
class Orders:
    # The first that fits a model counts.
    rules: Sequence[Rule] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    # Folders for copies of the models, and for a sample of their inputs.
    copies: Path | None = None
    inputs: Path | None = None
    # Each model that has inputs in the first folder answers them into the second.
    recorded: Path | None = None
    answers: Path | None = None
    # For the inputs of one model, and as much for its answers.
    most_bytes: int = 0

    def environment(self) -> dict[str, str]:
        lines = [("variable", name, "") for name in self.variables]
        text = "".join(
            f"{word}\t{key}\t{value}\n"
            for word, key, value in (*lines, *(x for rule in self.rules for x in rule.lines()))
        )
        own = {
            "CHANGES": text,
            "COPIES": self.copies,
            "INPUTS": self.inputs,
            "RECORDED": self.recorded,
            "ANSWERS": self.answers,
            "BYTES": self.most_bytes,
        }
        return {f"OVDIAG_TRACE_{name}": str(value) for name, value in own.items() if value}
