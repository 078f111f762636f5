"""The errors that models raise."""


class ModelError(Exception):
    """A model cannot be loaded or gave no answer. The message says why, and holds no user text."""


class TextRefused(ModelError):
    """The model gave nothing for this text. Only another text can tell whether it still works."""


class RateLimited(ModelError):
    """Its API asked for a pause, which says nothing of the text that was sent."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        #: How much of the pause is left, if that is known.
        self.seconds = seconds
