"""What a model reads of a text: a record's passages, and a query's ends and latest lines."""

from dataclasses import dataclass

from sinan.text.passages import passages
from sinan.text.tokens import count_tokens

_QUERY_TOKENS = 300
_MOST_LINES = 7  # with the whole, one request to an API
_LINES_SEEN = 50
_LINE_TOKENS = 100
_LEAST_LINE_TOKENS = 3
# A model's own tokenizer may count more tokens than ours.
_SAFE_SHARE = 0.7


@dataclass(frozen=True, slots=True)
class Clipper:
    #: The most that the model reads.
    max_tokens: int

    def passages(self, record: str) -> list[str]:
        """One vector blurs a long text, so each of these gets its own."""
        parts = passages(record, int(_SAFE_SHARE * self.max_tokens))
        return [part for part in parts if part.strip()]

    def whole(self, query: str) -> str:
        return self._ends(query, _QUERY_TOKENS)

    def lines(self, query: str) -> list[str]:
        """Its latest lines that say something, the last first. There are none, or at least two.

        Together they are no longer than `whole` may be. A line is cut without regard to the
        others, so it is the same text when the next query repeats it.
        """
        written = query.strip().rsplit("\n", _LINES_SEEN)[-_LINES_SEEN:]
        if len(written) < 2:
            return []
        lines, room = list[str](), _QUERY_TOKENS
        for line in filter(_says_something, map(str.strip, reversed(written))):
            room -= min(count_tokens(line), _LINE_TOKENS)
            if room < 0 or len(lines) == _MOST_LINES:
                break
            lines.append(self._ends(line, _LINE_TOKENS))
        return lines if len(lines) > 1 else []

    def _ends(self, text: str, tokens: int) -> str:
        length = self._length(text, tokens)
        if len(text) <= length:
            return text
        return f"{text[: length // 3]} … {text[length // 3 - length :]}"

    def _length(self, text: str, tokens: int) -> int:
        """How many of this text's characters make so many tokens, or as many as the model reads."""
        most = min(tokens, _SAFE_SHARE * self.max_tokens)
        return max(int(len(text) * most / max(count_tokens(text), 1)), 1)


def _says_something(line: str) -> bool:
    """Unlike a rule, a code fence, "ok", or the bare "Assistant:" that ends a prompt."""
    return any(map(str.isalnum, line)) and count_tokens(line.rstrip(":：")) >= _LEAST_LINE_TOKENS
