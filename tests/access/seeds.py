"""The seeds of the random access tests."""

import os

from tests.fuzz.examples import examples


def seeds(usual):
    """SINAN_TEST_EXAMPLES raises their number, and SINAN_TEST_SEED gives the first."""
    first = int(os.environ.get("SINAN_TEST_SEED", 1))
    return range(first, first + examples(usual))
