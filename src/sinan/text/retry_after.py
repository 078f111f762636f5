"""Reads the header Retry-After (RFC 9110, section 10.2.3)."""

import re
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from time import time

LONGEST_SECONDS = 3600.0


def seconds_in(header: str | None) -> float:
    """The pause that it asks for, in seconds or as a date: at most an hour, and 0 if unreadable."""
    text, seconds = (header or "").strip(), 0.0
    if re.fullmatch(r"[0-9]+(\.[0-9]*)?", text):  # some APIs send a fraction
        seconds = float(text)
    else:
        with suppress(ValueError, OverflowError):
            date = parsedate_to_datetime(text)
            # The oldest of the three forms names no zone, and is in GMT like the others.
            seconds = date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time()
    return min(max(seconds, 0.0), LONGEST_SECONDS)
