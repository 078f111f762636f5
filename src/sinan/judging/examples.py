"""Questions with known answers, which an LLM must get right before it is believed.

A quote shows that the words are there, and not that they mean what the LLM says. A weak model
quotes the outdated memory, or finds that both hold, and no check of one answer could tell.
"""

from typing import NamedTuple

from sinan.judging.questions import ClaimQuestion, Decision, Question, Shown, UpdateQuestion


class Example(NamedTuple):
    question: Question[bool | Decision]
    #: Whether the later memory replaces the earlier, or the claim is supported.
    right: bool

    def is_right(self, answer: bool | Decision | None) -> bool:
        """To find no support is as good as to deny. Of a pair, only the answer itself will do."""
        if isinstance(self.question, ClaimQuestion):
            return (isinstance(answer, Decision) and answer.supported) == self.right
        return answer == self.right


def _shown(*texts: str) -> list[Shown]:
    return [Shown(text, f"2025-03-0{day}", "agent") for day, text in enumerate(texts, 1)]


def _claim(claim: str, *memories: str) -> ClaimQuestion:
    return ClaimQuestion(claim, "2025-03-09", _shown(*memories))


_KILN = "The kiln is fired on Mondays, so leave finished pots on the east shelf by Sunday night."
_MOVED = "Firing has moved to Thursdays, as power is cheaper then."
_GLAZE = "Glaze is ordered from the supplier in Leeds."
_CLAY = "Clay is ordered from the supplier in Stoke."

EXAMPLES = (
    Example(UpdateQuestion(*_shown(_KILN, _MOVED)), right=True),
    Example(UpdateQuestion(*_shown(_GLAZE, "We mix all our glaze ourselves now.")), right=True),
    Example(UpdateQuestion(*_shown(_GLAZE, _CLAY)), right=False),
    Example(_claim("The kiln is fired on Thursdays.", _KILN, _GLAZE, _MOVED), right=True),
    Example(_claim("The kiln is fired on Mondays.", _KILN, _MOVED, _GLAZE), right=False),
    Example(_claim("Clay is ordered from the supplier in Leeds.", _GLAZE, _CLAY), right=False),
    Example(
        _claim("We sell vases online.", "We might sell vases online, if it pays."), right=False
    ),
)
