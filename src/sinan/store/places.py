"""Where a term occurs: its record's number and its offset among that record's terms, as one."""

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.int64]

OFFSET_BITS = 20

#: In a record of several passages, this term stands before each, and after the last.
BREAK = "~~break"


def numbers_of(places: Places) -> NDArray[np.int32]:
    return (places >> OFFSET_BITS).astype(np.int32)
