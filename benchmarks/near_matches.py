"""Texts that almost match a module's regular expressions, made from their parse trees."""

import ast
import inspect
import re
import warnings
from random import Random
from re import _parser

import regex

from sinan.text.date_phrases import Rule

_CATEGORIES = {"DIGIT": "7", "SPACE": " ", "WORD": "a", "NOT_SPACE": "a", "NOT_WORD": "-"}


def patterns_in(module):
    """Those that it keeps, and those written in place in a call."""
    found = list(_kept(list(vars(module).values())))
    found += getattr(module, "PATTERNS", {}).values()
    for node in ast.walk(ast.parse(inspect.getsource(module))):
        match node:
            case ast.Call(ast.Attribute(ast.Name("re" | "regex")), [ast.Constant(str(text)), *_]):
                found.append(text)
    return list(dict.fromkeys(found))


def _kept(value):
    if isinstance(value, re.Pattern | regex.Pattern | Rule):
        if isinstance(value.pattern, str):
            yield value.pattern
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _kept(inner)


def near_matches(pattern):
    """Pairs of a start and a unit to repeat after it: a match cut short, or one of its loops."""
    # `re` cannot parse the properties of `regex`, for which a letter stands in.
    plain = re.sub(r"\\[pP]\{(\w+)\}", lambda p: "的" if p[1] == "Han" else "a", pattern)
    try:
        with warnings.catch_warnings(action="ignore"):  # of the nested sets that `regex` has
            tree = _parser.parse(plain, re.VERBOSE if "\n " in plain else 0)
    except re.error:
        return []
    random, shapes = Random(pattern), set()
    for _ in range(1 + len(pattern) // 150):
        text = _sample(tree, "", random, shapes)
        shapes |= {("", text[:-1]), ("", text[:-1] + " "), ("", text + " ")}
    return sorted(shape for shape in shapes if shape[1])


def _sample(tree, text, random, loops):
    for operation, argument in tree:
        match operation.name:
            case "LITERAL":
                text += chr(argument)
            case "ANY" | "NOT_LITERAL":
                text += "a"
            case "IN":
                text += _member(argument, random)
            case "BRANCH":
                text = _sample(random.choice(argument[1]), text, random, loops)
            case "SUBPATTERN":
                text = _sample(argument[-1], text, random, loops)
            case "ATOMIC_GROUP":
                text = _sample(argument, text, random, loops)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, inner = argument
                unit = _sample(inner, text, random, loops)[len(text) :]
                if most == _parser.MAXREPEAT:
                    loops.add((text, unit))
                text += unit * max(least, random.randrange(2))
    return text


def _member(items, random):
    if items[0][0].name == "NEGATE":
        return "a"
    kind, value = random.choice(items)
    if kind.name == "CATEGORY":
        return _CATEGORIES.get(value.name.removeprefix("CATEGORY_"), "a")
    return chr(random.randint(*value) if kind.name == "RANGE" else value)
