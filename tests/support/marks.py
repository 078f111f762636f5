import pytest


def slow(*cases):
    """Further cases of a kind, for `parametrize`. The quick run leaves them out."""
    rows = (case if isinstance(case, tuple) else (case,) for case in cases)
    return [pytest.param(*row, marks=pytest.mark.slow) for row in rows]
