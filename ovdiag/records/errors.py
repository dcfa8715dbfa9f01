"""Expected failures. Their messages are shown as they are; anything else is a bug."""


class OvdiagError(Exception):
    """A failure with a plain message. `detail` holds the runtime's own text, if any."""

    def __init__(self, message: str, detail: str | None = None) -> None:
        super().__init__(message)
        self.detail = detail


class BadInputError(OvdiagError):
    """A file or a value that the user gave cannot be used."""


class MeasureError(OvdiagError):
    """The input was fine, but the measurement could not be made."""


class CancelledError(Exception):
    """The user stopped the work."""
