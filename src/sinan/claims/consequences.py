"""What a reported change leaves true: "We raised the limit to 5" says what the limit is now."""

import re

_LONGEST = 200
_WORD = r"(?!(?:and|but|then|that|which|who|or|to|from)\b)[^\s,;()]+"
_PARTS = {
    "WHO": rf"(?P<who>{_WORD}(?: {_WORD}){{0,3}}?)(?: ha(?:s|ve))?(?: just| recently| finally)?",
    "WE": r"(?:i|we)(?: have|'ve)?(?: just| recently| finally)?",
    "CHANGED": r"(?:changed|updated|set|reset|bumped|raised|increased|lowered|reduced|cut"
    r"|decreased|dropped|extended|shortened|moved|postponed|rescheduled|pushed back|switched"
    r"|migrated|upgraded|downgraded)",
    "WHAT": rf"(?!(?:an?|some|it|them) )(?P<what>{_WORD}(?: {_WORD}){{0,5}}?)",
    "VALUES": rf"(?P<values>(?:from (?P<old>{_WORD}(?: {_WORD}){{0,3}}) )?to(?: {_WORD}){{1,6}})",
    "NEW": rf"(?P<new>{_WORD}(?: {_WORD}){{0,3}})",
    "谁": r"(?P<who>[^,;。]{1,12}?)(?:已经|已|刚刚|刚|最近|昨天|上周|上个月|去年)*",
    "我": r"(?:我们?|(?=已))(?:已经|已|刚刚|刚|今天|昨天)*",
    "某物": r"(?P<what>[^,;。]{1,24}?)",
    "改到": r"(?P<values>(?:从[^,;。]{1,16})?(?:改|调|调整|修改|更新|提高|降低|升级|推迟|提前)"
    r"[成为到][^,;。]{1,24})",
}
_CHANGES = (
    ("WE CHANGED WHAT VALUES", "{what} changed {values}"),
    # A log leaves out who did it; "set the limit to 5" may be an order.
    ("(?!(?:set|reset|cut) )CHANGED WHAT VALUES", "{what} changed {values}"),
    ("WE (?P<state>(?:en|dis)abled|turned (?:on|off)) WHAT", "{what} is now {state}"),
    ("WHO CHANGED (?:his|her|its|their) WHAT VALUES", "{who}'s {what} changed {values}"),
    ("WHAT (?:was|were|has been|have been) CHANGED VALUES", "{what} changed {values}"),
    (r"WHO (?:took over|taken over|replaced \w+) as (?:the )?NEW", "{who} is now the {new}"),
    ("(?P<effect>[^,;]+),? because (?!of )(?P<cause>[^,;]+)", "{effect}; {cause}"),
    ("我[把将]某物改到", "{what}{values}"),
    ("我(?P<state>开启|启用|打开|关闭|禁用|关掉)了某物", "{what}现在已{state}"),
    ("谁从某物(?:离职|辞职)了?(?:,.+)?", "{who}不再在{what}工作"),
    ("谁跳槽[去到]了某物", "{who}现在在{what}工作"),
)
_PART = re.compile("|".join(sorted(_PARTS, key=len, reverse=True)))
_RULES = [
    (re.compile(_PART.sub(lambda part: _PARTS[part[0]], pattern), re.IGNORECASE), then)
    for pattern, then in _CHANGES
]


_REASON = re.compile(r",? (?:because|so|following|after (?:the|an?|our|last))\b.*")


def without_reason(text: str) -> str:
    """The text without a trailing clause that says why: "...after the complaint"."""
    return _REASON.sub("", text)


def consequences(text: str) -> list[str]:
    """For normal text that plainly asserts something. Only a whole short sentence has any."""
    sentence = text.rstrip(".。! ")
    if len(sentence) > _LONGEST:
        return []
    return [
        then.format_map(match.groupdict())
        for pattern, then in _RULES
        if (match := pattern.fullmatch(sentence))
    ]
