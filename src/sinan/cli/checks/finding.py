from dataclasses import dataclass
from enum import StrEnum


class Result(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    result: Result
    detail: str
    fix: str | None = None


@dataclass(frozen=True, slots=True)
class Check:
    """Makes the findings about one part. A problem cannot be reported without its fix."""

    name: str

    def ok(self, detail: str) -> Finding:
        return Finding(self.name, Result.OK, detail)

    def skipped(self, detail: str) -> Finding:
        return Finding(self.name, Result.SKIPPED, detail)

    def warning(self, detail: str, fix: str) -> Finding:
        return Finding(self.name, Result.WARNING, detail, fix)

    def failed(self, detail: str, fix: str) -> Finding:
        return Finding(self.name, Result.FAILED, detail, fix)
