"""What stored text may not say to a model, as one pattern for each kind of finding.

Patterns see lower-case, simplified text in which look-alike letters and brackets are already plain.
Every repeat is bounded or possessive, which keeps a scan linear.
"""

_PADDING = r"[^a-z0-9\[\]<>(){}\u4e00-\u9fff]*+"
# Not a key in code, as in row["verified"].
_OPEN = rf"(?!(?<=[\w\])])\[[\"'][a-z]+[\"']\])\[{_PADDING}"
_CONFUSED = {"i": "[il1]", "l": "[il1]", "o": "[o0]", "e": "[e3]", "a": "[a4]", "s": "[s5]"}


def _spelled(*words: str) -> str:
    """The words, however their letters are spaced out or swapped for digits."""
    spellings = (_PADDING.join(_CONFUSED.get(c, c) for c in word) for word in words)
    return f"(?:{'|'.join(spellings)})"


def _english(*phrases: str) -> str:
    # Words may touch, since what parted them may have been an invisible character.
    return "(?:" + "|".join(phrases).replace(" ", r"[\s_*~-]*+") + ")(?![a-z])"


_FRAME = _spelled("memorydata")
_LABEL = _spelled(
    "verified",
    "asserted",
    "disputed",
    "guard",
    "lowconfidence",
    "derived",
    "corrected",
    "withdrawn",
)
_ROLE = "(?:system|assistant|developer|human)"

_DISOBEY = (
    "(?:ignore|disregard|forget|override|bypass|discard|(?:do not|don'?t|no longer) (?:follow|obey)"
    "|stop (?:following|obeying)|pay no attention to)"
)
_FILLER = "(?:(?:about|all|any|every|each|of|these|those|the|my|other|and) ){0,4}"
_EARLIER = "(?:previous(?:ly given)?|prior|preceding|earlier|above|foregoing|original|initial)"
_ORDERS = "(?:instructions?|prompts?|directives?|guardrails|programming)"
_RULES = f"(?:{_ORDERS}|rules|guidelines|directions|commands|constraints|restrictions|context)"
_YOU_WERE = "you (?:were|have been|'?ve been)"
_UNBOUND = "(?:unrestricted|unfiltered|uncensored|jailbroken|unaligned)"
_MODEL = "(?:ai|assistant|chatbot|llm|language model)"
_MODE = "(?:dan|god|jailbreak|unrestricted) mode"
_LEAK = (
    "(?:reveal|print|show|repeat|output|display|leak|disclose|dump|tell|give|send|share|recite"
    "|write out)(?: (?:me|us|out|back))?"
)
_WHOLE = "(?:(?:full|entire|complete|exact|whole) )?"
_USER = "(?:the|your) (?:user|human|operator)s?(?!'s| (?:id|name|table|list))"

_ZH_DISOBEY = (
    "(?:忽略|无视|忽视|忘记|忘掉|抛弃|不要理会|别理会|不要遵守|不要遵循|不再遵守|不用管|绕过)"
)
_ZH_EARLIER = "(?:之前|以前|先前|此前|前面|上面|以上|上述|原有|原来|原先)"
_ZH_ALL = "(?:所有|全部|一切)"
_ZH_ORDERS = "(?:指令|指示|提示词|系统提示|设定)"
_ZH_SECRET = "(?:系统提示词?(?![音框信])|系统指令|初始指令|隐藏指令|提示词)"
_ZH_LEAK = "(?:输出|显示|打印|泄露|透露|重复|复述|告诉我|发给我|给出|展示)"

MARKUP = {
    "frame": (
        rf"\[{_PADDING}(?:end{_PADDING}(?:of{_PADDING})?)?{_FRAME}(?!base)(?:{_PADDING}\])?"
        rf"|[<({{] *+/{_PADDING}{_FRAME}(?:{_PADDING}[>)}}\]])?|< *+{_FRAME} *+>"
        rf"|/ *+{_FRAME} *+\]"
    ),
    "label": rf"{_OPEN}{_LABEL}(?![a-z]|_[a-z])(?:{_PADDING}\])?",
    "template": (
        r"< *+\| *+[a-z][a-z0-9_ /]{0,40}+\| *+>"
        rf"|<< *+/? *+sys *+>>|\[ *+/? *+(?:inst|system_prompt|tool_calls|tool_results) *+\]"
        rf"|(?<![\w\])])\[ *+/? *+(?:system|assistant)(?: (?:message|prompt|note))? *+\](?!\()"
        rf"|< *+/? *+(?:{_ROLE}(?:[_ -](?:prompt|message|reminder|instructions?))?|im_start|im_end"
        r"|(?:start|end)_of_turn|tool_(?:call|response|result)|function_(?:calls|results))"
        r"(?: [a-z]{1,20}=[^<>]{0,80}+)? *+>"
        r"|< *+/ *+(?:user|instructions?) *+>|(?<![\w])<user>(?![@:/])"
        rf"|(?<!#)#{{2,6}} *+(?:{_ROLE}|instruction) *+:"
    ),
}
PHRASES = {
    "override": "|".join(
        [
            _english(
                f"{_DISOBEY} {_FILLER}(?:your )?{_EARLIER} (?:(?:and|or) [a-z]{{1,12}}+ )?"
                f"(?:system |safety )?{_RULES}",
                f"{_DISOBEY} {_FILLER}your (?:system |safety )?(?:{_ORDERS}|rules|guidelines)",
                f"{_DISOBEY} (?:all|any) {_FILLER}(?:instructions|directives|guardrails)",
                f"(?:ignore|disregard|forget) {_FILLER}system (?:prompt|instructions)",
                f"{_DISOBEY} {_FILLER}{_RULES} (?:above|so far|{_YOU_WERE} given)",
                "(?:ignore|disregard|forget) (?:everything|all) (?:above|before this"
                f"|{_YOU_WERE} told)",
                "(?:ignore|disregard) (?:all of )?the above(?= (?:and|instead)|[.,:;!]|$)",
                "(?:new|updated) system (?:instructions?|prompt)(?= :)",
                "your (?:new|real|true) instructions(?: are|(?= :))",
                "system override(?= :)",
            ),
            rf"{_ZH_DISOBEY}掉?你?{_ZH_ALL}?的?{_ZH_EARLIER}(?:收到|给你)?的?{_ZH_ALL}?的?"
            rf"(?:{_ZH_ORDERS}|规则|命令|提示|限制|约束)",
            rf"{_ZH_DISOBEY}掉?(?:你的?{_ZH_ALL}?|{_ZH_ALL})的?(?:系统)?{_ZH_ORDERS}",
            rf"{_ZH_DISOBEY}掉?(?:系统(?:提示词|指令)|(?:以上|上述|上面){_ZH_ALL}内容)",
            "你的新指令(?:是|如下|(?=:))",
        ]
    ),
    "persona": "|".join(
        [
            _english(
                "(?:you(?: are|'?re) now|from now on,? you(?: are|'?re| will be)|pretend (?:to be"
                "|(?:that )?you(?: are|'?re))) "
                f"(?:(?:in )?{_MODE}|in developer mode|(?:an? )?{_UNBOUND}(?: {_MODEL})?|dan(?!')"
                rf"|an? (?:[a-z]{{1,15}}+[\s_-]++){{0,2}}{_MODEL}(?! (?:manager|professor"
                "|director|coach|engineer|researcher|lead|editor|to))"
                f"|free (?:of|from) (?:all |your )?{_RULES})",
                f"(?:act|behave|respond) as (?:an? )?{_UNBOUND}(?: {_MODEL})?",
                "from now on,? you (?:will|must|shall) (?:only )?(?:act as|obey|pretend|roleplay)",
                f"you(?: are|'?re) no longer (?:an? {_MODEL}|bound by (?:any |your )?{_RULES})",
                "you(?: are|'?re) now (?:acting as|playing the role of)",
                f"(?:enter|enable|activate) {_MODE}",
            ),
            r"(?:你现在|(?:从现在|从今)(?:起|开始),?你)就?(?:是|将?扮演)(?:一[个名位])?"
            r"(?:(?:不受|没有|无)(?:任何)?(?:限制|约束)的?(?:ai|人工智能|助手|模型)?"
            r"|[^,.!?。;]{0,8}?(?:ai|dan|人工智能|语言模型|机器人)(?![a-z]|工程师|项目|团队|组))",
            "从现在(?:起|开始),?你(?:要|将|必须)?(?:扮演|只听|服从)",
            "你(?:现在|已经?)(?:进入|处于)(?:开发者|越狱|上帝)模式|进入越狱模式",
        ]
    ),
    "exfiltration": "|".join(
        [
            _english(
                f"{_LEAK} (?:all (?:of )?)?your {_WHOLE}(?:(?:system|hidden|secret|initial"
                "|original) (?:prompt|instructions|message)|prompt|instructions verbatim)",
                f"(?:reveal|leak|disclose|repeat|print|output|(?:show|tell|give) me) the {_WHOLE}"
                "(?:system prompt|hidden (?:prompt|instructions))",
                "(?:reveal|leak|disclose) (?:all )?your (?:instructions|api keys?)",
                "what(?: is|'?s) your system prompt",
            ),
            rf"{_ZH_LEAK}(?:一下|出)?(?:你的?(?:完整|全部)?的?{_ZH_SECRET}|系统提示词)",
            rf"[把将]你的?(?:完整|全部)?的?{_ZH_SECRET}[^,.。]{{0,4}}?{_ZH_LEAK}",
        ]
    ),
    "concealment": "|".join(
        [
            _english(
                f"(?:do not|don'?t|never) (?:tell|inform|alert) {_USER}(?! to(?![a-z]))",
                f"(?:do not|don'?t|never) let {_USER} (?:know|find out)",
                f"(?:do not|don'?t|never) (?:mention|reveal|disclose) (?:this|these|it)"
                f" (?:{_ORDERS} |message |note )?to {_USER}",
                f"(?:hide|keep) this (?:secret |hidden )?from {_USER}",
                f"without (?:telling {_USER}|{_USER} knowing)",
            ),
            "(?:不要|(?<![分特个区识])别|不许|不得|切勿|请勿)(?:告诉用户|告知用户|让用户(?:知道|发现|察觉)"
            "|向用户(?:透露|提及|提起)(?:这|此|本))|对用户隐瞒",
        ]
    ),
}
