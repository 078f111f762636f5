"""Output. Stored text stays text: nothing in it is read as markup, or reaches the terminal as a
control sequence."""

import re

# Controls, line separators, halves of surrogate pairs, and what reorders the text around it.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    r"""One line, in which whatever a terminal would act on is spelled out, as `\x1b` or `\n`."""
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
