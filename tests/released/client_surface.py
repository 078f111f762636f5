"""The Python client's part of a release's surface: its calls, their results and its errors."""

import inspect
from types import UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

import sinan
from sinan import errors
from sinan.client import results

_PROTOCOLS = ("__init__", "__enter__", "__exit__", "__aenter__", "__aexit__")


def python_client():
    yield from ((f"python sinan.{name}", {}) for name in sinan.__all__)
    for client in (sinan.Sinan, sinan.AsyncSinan):
        for name, method in inspect.getmembers(client, inspect.isfunction):
            if not name.startswith("_") or name in _PROTOCOLS:
                yield from _call(f"python {client.__name__}.{name}", method)
    # The ids of users' peers are in stores.
    yield "python Sinan.peer_of('安娜')", {"value": sinan.Sinan.peer_of("安娜")}
    for name, result in _classes(results):
        yield f"python results.{name}", {"bases": _bases(result)}
        for field, annotation in get_type_hints(result).items():
            if field in getattr(result, "model_fields", [field]):
                yield f"python results.{name}.{field}", {"gives": _forms(annotation)["types"]}
    for name, error in _classes(errors):
        yield f"python errors.{name}", {"bases": _bases(error)}
    yield "python errors.TooMany.seconds", {"value": errors.TooMany("Wait.", 5).seconds}


def _call(name, method):
    signature = inspect.signature(method)
    given = [each for each in signature.parameters.values() if each.name not in ("self", "_")]
    named = [each for each in given if each.kind is not each.VAR_KEYWORD]
    facts = {
        "required": [each.name for each in named if each.default is each.empty],
        "awaited": inspect.iscoroutinefunction(method),
        "gives": _forms(signature.return_annotation)["types"],
    }
    yield name, facts
    for position, each in enumerate(given):
        if each.kind is each.VAR_KEYWORD:
            (options,) = get_args(each.annotation)
            for option, annotation in get_type_hints(options).items():
                yield f"{name}({option})", _forms(annotation)
            continue
        facts = _forms(each.annotation)
        if each.kind is not each.KEYWORD_ONLY:
            facts["position"] = position
        if each.default is not each.empty:
            facts["default"] = repr(each.default)
        yield f"{name}({each.name})", facts


def _forms(annotation):
    if get_origin(annotation) is Literal:
        return {"types": ["str"], "enum": list(get_args(annotation))}
    is_union = get_origin(annotation) in (Union, UnionType)
    return {"types": sorted(map(_name, get_args(annotation) if is_union else [annotation]))}


def _name(annotation):
    """The same under every version of Python. The server's own limits cover the inner values."""
    origin = get_origin(annotation)
    if origin in (Literal, Union, UnionType):
        return " | ".join(_forms(annotation)["types"])
    if origin:
        return f"{origin.__name__}[{', '.join(map(_name, get_args(annotation)))}]"
    return getattr(annotation or type(None), "__name__", "Self")


def _classes(module):
    members = inspect.getmembers(module, inspect.isclass)
    return [(n, c) for n, c in members if c.__module__ == module.__name__ and not n.startswith("_")]


def _bases(class_):
    return [base.__name__ for base in class_.__mro__[1:-1]]
