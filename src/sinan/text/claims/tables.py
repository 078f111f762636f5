"""The word lists in `data`: one row a line, `_` for a space, and `#` to start a comment line."""

from importlib.resources import files


def rows(name: str) -> list[list[str]]:
    """The words of each row. An indented line continues the row before it."""
    text = (files("sinan.text.claims") / "data" / f"{name}.txt").read_text("utf-8")
    lines = text.replace("\n ", " ").splitlines()
    return [
        [word.replace("_", " ") for word in line.split()]
        for line in lines
        if line and not line.startswith("#")
    ]
