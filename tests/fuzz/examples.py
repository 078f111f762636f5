"""How many examples a fuzz test draws."""

import os


def examples(usual):
    """SINAN_TEST_EXAMPLES raises every test's number to at least its value."""
    return max(usual, int(os.environ.get("SINAN_TEST_EXAMPLES", 0)))
