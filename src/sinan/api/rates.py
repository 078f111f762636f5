"""The rate limit of each key, as a token bucket in this process."""

import time

from cachetools import TTLCache

from sinan.errors import TooMany

#: A key that has been idle may send this many seconds' worth of requests at once.
BURST_SECONDS = 10


class Rates:
    def __init__(self, per_second: float) -> None:
        self._interval, self._per_second = 1 / per_second, per_second
        self._burst = max(BURST_SECONDS, self._interval)
        #: For each key, when its bucket will be full again.
        self._full_at: TTLCache[str, float] = TTLCache(100_000, ttl=self._burst)

    def spend(self, key_digest: str) -> None:
        moment = time.monotonic()
        full_at = max(self._full_at.get(key_digest, moment), moment) + self._interval
        if (wait := round(full_at - moment - self._burst, 6)) > 0:
            raise TooMany(
                f"This key may send {self._per_second:g} requests a second "
                "(limits.requests_per_second).",
                wait,
            )
        self._full_at[key_digest] = full_at
