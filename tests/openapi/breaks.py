"""What a client generated from one OpenAPI document would trip over in another.

A server may come to take more and to promise more, and an answer's enum may grow. Operation ids,
tags and the names of schemas are the names in generated code, so they may not change.
"""

LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")


def breaks(old, new):
    comparison, found = Comparison(old, new), []
    for path, operations in old["paths"].items():
        for method, operation in operations.items():
            successor = new["paths"].get(path, {}).get(method)
            faults = comparison.operation(operation, successor) if successor else ["is removed"]
            found += [f"{method.upper()} {path} {fault}" for fault in faults]
    return found


def resolved(document, node):
    if "$ref" not in node:
        return node
    *_, section, name = node["$ref"].split("/")
    return document["components"][section][name] | {k: v for k, v in node.items() if k != "$ref"}


def choices(schema):
    options = schema.get("anyOf") or schema.get("oneOf")
    return [inner for option in options for inner in choices(option)] if options else [schema]


def kind(schema):
    return schema.get("$ref", "").rpartition("/")[2] or schema.get("type", "anything")


def values(schema):
    return [schema["const"]] if "const" in schema else schema.get("enum")


class Comparison:
    def __init__(self, old, new):
        self.old, self.new = old, new
        self.within = set()

    def operation(self, old, new):
        for name in ("operationId", "tags"):
            if old.get(name) != new.get(name):
                yield f"has another {name}"
        if new.get("security") not in (None, old.get("security")):
            yield "needs other credentials"
        yield from self.fields("parameter ", parameters(old), parameters(new), sent=True)

        before, after = old.get("requestBody", {}), new.get("requestBody", {})
        if after.get("required") and not before.get("required"):
            yield "needs a body"
        yield from self.content("request", before, after, sent=True)

        for status, answer in old["responses"].items():
            if status not in new["responses"]:
                yield f"no longer answers {status}"
                continue
            successor = resolved(self.new, new["responses"][status])
            yield from self.content(status, resolved(self.old, answer), successor, sent=False)
        for status in new["responses"].keys() - old["responses"].keys():
            if status.startswith("2"):
                yield f"may now answer {status}"

    def content(self, where, old, new, sent):
        for media_type, before in old.get("content", {}).items():
            after = new.get("content", {}).get(media_type)
            if after is None:
                yield f"{where} is no longer {media_type}"
                continue
            for part in ("schema", "x-itemSchema"):
                yield from self.schema(where, before.get(part, {}), after.get(part, {}), sent)

    def schema(self, where, old, new, sent):
        if sent and old.get("default") is not None and old["default"] != new.get("default"):
            yield f"{where} has another default"
        before, after = ({kind(each): each for each in choices(one)} for one in (old, new))
        given, taken = (before, after) if sent else (after, before)
        for name, choice in given.items():
            match = name if name in taken else {"integer": "number"}.get(name)
            if match in taken:
                pair = (choice, taken[match]) if sent else (taken[match], choice)
                yield from self.choice(where, *pair, sent)
            elif "anything" not in taken:
                yield f"{where} {'no longer takes' if sent else 'may now be'} {name}"

    def choice(self, where, old, new, sent):
        reference = old.get("$ref")
        if reference in self.within:  # a schema that holds itself
            return
        self.within |= {reference} - {None}
        old, new = resolved(self.old, old), resolved(self.new, new)
        if reference and old.get("type") != new.get("type"):
            yield f"{where} has another type"
        yield from limits(where, old, new, sent)
        yield from self.fields(f"{where}.", old, new, sent)
        for part in ("items", "additionalProperties", "propertyNames", "contentSchema"):
            before, after = (one.get(part) for one in (old, new))
            if sent and after is False and before is not False:
                yield f"{where} no longer takes unknown fields"
            before, after = (one if isinstance(one, dict) else {} for one in (before, after))
            if before or after:
                yield from self.schema(f"{where}[]", before, after, sent)
        self.within -= {reference}

    def fields(self, where, old, new, sent):
        before, after = (set(one.get("required", ())) for one in (old, new))
        kept = new.get("properties", {})
        for name in sorted(after - before if sent else (before - after) & kept.keys()):
            yield f"{where}{name} {'is now required' if sent else 'may now be absent'}"
        for name, schema in old.get("properties", {}).items():
            if name in kept:
                yield from self.schema(where + name, schema, kept[name], sent)
            else:
                yield f"{where}{name} is removed"


def parameters(operation):
    """As the fields of one object."""
    named = {f"{each['in']}.{each['name']}": each for each in operation.get("parameters", ())}
    return {
        "properties": {name: each["schema"] for name, each in named.items()},
        "required": [name for name, each in named.items() if each.get("required")],
    }


def limits(where, old, new, sent):
    before, after = values(old), values(new)
    if before and after:
        yield from (f"{where} lost the value {value}" for value in before if value not in after)
    elif after if sent else before:
        yield f"{where} {'is now' if sent else 'is no longer'} one of a list"
    if old.get("format") != new.get("format"):
        yield f"{where} has another format"
    if not sent:
        return
    if new.get("pattern") not in (None, old.get("pattern")):
        yield f"{where} has another pattern"
    for names, sign in ((LOWER_BOUNDS, 1), (UPPER_BOUNDS, -1)):
        for name in names:
            if name in new and (name not in old or sign * new[name] > sign * old[name]):
                yield f"{where} has a stricter {name}"
