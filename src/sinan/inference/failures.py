class ModelError(Exception):
    """A model cannot be loaded or gave no answer. The message says why, and holds no user text."""


class TextRefused(ModelError):
    """The model works, but will not take this text."""
