"""Quantities with their units and bounds: `5 GB`, `at least two`, 三万元以上."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction

from sinan.text.claims.numerals import IN_CHINESE, IN_DIGITS, IN_ENGLISH, number
from sinan.text.claims.tables import rows

_UNITS = {name: (row[0], Fraction(row[1])) for row in rows("units") for name in row[2:]}
_BOUNDS = {
    ">": "more than,over,above,greater than,超过,多于,大于,高于,多",
    ">=": "at least,no less than,no fewer than,至少,不少于,不低于,以上,or more",
    "<": "less than,fewer than,under,below,少于,小于,低于,不到,不足",
    "<=": "at most,up to,no more than,within,最多,至多,不超过,不高于,以下,以内,之内,内,or less",
    "~": "about,around,roughly,approximately,nearly,almost,大约,约,将近,接近,近,左右",
}
_BOUND_OF = {word: bound for bound, listed in _BOUNDS.items() for word in listed.split(",")}
_AFTER = ("or more", "or less", "以上", "以下", "以内", "之内", "内", "左右", "多")
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "bn": 10**9, "b": 10**9}
_NEARLY = Fraction(1, 10)


def _any_of(names: list[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


_PATTERN = re.compile(
    rf"(?:(?P<before>{_any_of([word for word in _BOUND_OF if word not in _AFTER])}) ?)?"
    r"(?P<sign>(?<![a-z0-9])[-−]|minus |零下|负)?"
    r"(?P<lead>us\$|[$€£¥]|(?:usd|eur|gbp|rmb|cny) ?|百分之|第)?"
    rf"(?:(?P<number>{IN_DIGITS}|{IN_ENGLISH}|{IN_CHINESE})|(?P<half>half an?(?= )|半))"
    r"(?P<more>多|余)?(?P<plus> and a half|个半)?"
    r"(?P<scale>(?:k|bn|(?(lead)[mb]|(?!)))\b)?"
    rf"(?:[ -]?(?P<unit>{_any_of(list(_UNITS))})(?:(?<![a-z])|(?![a-z0-9]))(?P<andhalf>半)?)?"
    rf"(?: ?(?P<after>{_any_of(list(_AFTER))}))?",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"[A-Za-z0-9_]|[-./:@][A-Za-z0-9]*\d|[._@][A-Za-z]")


@dataclass(frozen=True, slots=True)
class Amount:
    """A quantity in the base unit of its dimension."""

    dimension: str
    value: Fraction
    bound: str = "="

    @property
    def key(self) -> str:
        return f"{self.bound}{self.value} {self.dimension}"

    def implies(self, claimed: "Amount") -> bool:
        if self.dimension != claimed.dimension:
            return False
        if claimed.bound == "~":
            return self.bound == "=" and self._is_near(claimed, _NEARLY / 2)
        # A bound is usually a rule, and "within 3 days" is not the rule "within 3 weeks".
        return (
            self.bound == "=" and claimed.bound in (">", ">=", "<") and claimed._admits(self.value)
        )

    def excludes(self, claimed: "Amount") -> bool:
        if self.dimension != claimed.dimension:
            # Equal figures in unlike units disagree, as do durations that no month length joins.
            pair = {self.dimension, claimed.dimension}
            if pair == {"duration", "months"}:
                months, seconds = sorted((self, claimed), key=lambda a: a.dimension != "months")
                days = seconds.value / 86400
                exact = self.bound == claimed.bound == "="
                return exact and not 28 * months.value <= days <= 31 * months.value
            return "count" not in pair and self.value == claimed.value
        if "~" in (self.bound, claimed.bound):
            return {self.bound, claimed.bound} <= {"~", "="} and not self._is_near(claimed, _NEARLY)
        if self.bound == claimed.bound:
            return self.value != claimed.value
        if "=" in (self.bound, claimed.bound):
            exactly, bounded = (self, claimed) if self.bound == "=" else (claimed, self)
            return not bounded._admits(exactly.value)
        return not self._admits(claimed.value) and not claimed._admits(self.value)

    def _is_near(self, other: "Amount", share: Fraction) -> bool:
        return abs(self.value - other.value) <= abs(other.value) * share

    def _admits(self, value: Fraction) -> bool:
        if value == self.value:
            return "=" in self.bound
        return self.bound[0] == (">" if value > self.value else "<")

    def bounded(self, bound: str) -> "Amount":
        return replace(self, bound=bound)


def amount_at(text: str, start: int) -> tuple[Amount, int] | None:
    """The amount that starts here and where it ends, unless it is part of an identifier."""
    match = _PATTERN.match(text, start)
    if not match or (match[0][-1].isascii() and _GOES_ON.match(text, match.end())):
        return None
    written, unit = match["number"] or "", match["unit"] or ""
    lead = (match["lead"] or "").strip().lower().replace("百分之", "%")
    if not (unit or lead) and not written[:1].isascii() and len(written) < 2:
        ends_a_phrase = text[start - 1 : start] in tuple("是为 到成")
        if not ends_a_phrase or text[match.end() : match.end() + 1].isalpha():
            return None
    if (not written and not unit) or re.match(r"0\d", written):
        return None
    if not (unit or lead) and re.fullmatch(r"[1-9]\d?\.[1-9]0", written):
        return None  # version 3.10 is not version 3.1
    dimension, size = _UNITS.get(lead or unit) or _UNITS.get(unit.lower(), ("count", Fraction(1)))
    if unit == "M":
        dimension, size = "count", Fraction(10**6)
    value = number(written) if written else Fraction(1, 2)
    value += Fraction(1, 2) if match["plus"] or match["andhalf"] else 0
    value *= size * _SHORT_SCALES.get((match["scale"] or "").lower(), 1)
    bound = _BOUND_OF.get((match["before"] or match["after"] or "").lower(), "=")
    if dimension == "label" or lead == "第":
        dimension = "label" + unit
    signed = -value if match["sign"] else value
    return Amount(dimension, signed, ">" if match["more"] else bound), match.end()
