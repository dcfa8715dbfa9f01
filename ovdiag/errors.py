"""Expected failures. Their messages are shown as they are; anything else is a bug."""

# The kinds of failure, as `Run.failure` stores them.
BAD_INPUT = "input"
# The device says that it cannot run this model.
NOT_COMPILED = "compile"
# The GPU's driver gave up on a job.
GPU_FAULT = "gpu"
# The video cannot be decoded on the GPU, or cannot stay there.
NOT_DECODED = "decoder"
RAISED, CRASHED, HUNG, NO_MEMORY, FILE_CHANGED = "error", "crash", "hang", "memory", "changed"


class OvdiagError(Exception):
    """A failure with a plain message. `detail` holds the runtime's own text, if any."""

    failure = RAISED

    def __init__(self, message: str, detail: str | None = None, failure: str | None = None) -> None:
        super().__init__(message)
        self.detail, self.failure = detail, failure or self.failure


class BadInputError(OvdiagError):
    """A file or a value that the user gave cannot be used."""

    failure = BAD_INPUT


class MeasureError(OvdiagError):
    """The input was fine, but the measurement could not be made."""


class DecoderError(MeasureError):
    """The GPU's decoder cannot be used as it was asked to."""

    failure = NOT_DECODED


class MissingEvidenceError(MeasureError):
    """A figure that a conclusion needs was not measured."""


class CancelledError(Exception):
    """The user stopped the work."""


def in_words(error: Exception) -> str:
    """Returns an expected failure's message. Any other is said to be ovdiag's own."""
    return str(error) if isinstance(error, OvdiagError) else f"ovdiag itself failed: {error!r}."
