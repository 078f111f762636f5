"""What a Honcho says that it takes. It ignores any other field, a restriction included."""

import re
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel


class Capabilities(BaseModel):
    """Its OpenAPI document. An operation is written `POST /v3/workspaces/*/peers`."""

    paths: dict[str, dict[str, Any]]
    components: dict[str, dict[str, Any]] = {}

    def operations(self) -> dict[str, frozenset[str]]:
        """Each one's query parameters and body fields."""
        return {
            f"{method.upper()} {re.sub(r'{[^}]*}', '*', path)}": frozenset(self._fields(operation))
            for path, methods in self.paths.items()
            for method, operation in methods.items()
            if isinstance(operation, dict)
        }

    def _fields(self, operation: dict[str, Any]) -> Iterable[str]:
        yield from (each.get("name") for each in operation.get("parameters", ()))
        content = operation.get("requestBody", {}).get("content", {})
        body = content.get("application/json", {}).get("schema", {})
        for choice in body.get("anyOf", [body]):
            name = choice.get("$ref", "").rpartition("/")[2]
            yield from self.components.get("schemas", {}).get(name, choice).get("properties", ())
