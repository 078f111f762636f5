"""What an answer served: every object in it that has a record's id and its text.

No route declares this, so none can forget to. The audit log and reliance both go by it.
"""

from collections.abc import Iterator

from pydantic import BaseModel


def shown_in(value: object) -> Iterator[tuple[str, str]]:
    """Each id with its text."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from shown_in(item)
    elif isinstance(value, BaseModel):
        fields = value.__dict__
        id_ = fields.get("record_id") or fields.get("id")
        if id_ and (text := fields.get("text") or fields.get("content")):
            yield id_, text
            if reason := fields.get("retraction_reason"):
                yield fields["successor"], reason
        else:
            yield from shown_in(list(fields.values()))
