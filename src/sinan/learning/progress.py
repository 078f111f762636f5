"""How far learning has got in a workspace, and what holds it up."""

from dataclasses import dataclass

from sinan.judging.judge import Judge
from sinan.repository import learning_queue, llm_queue
from sinan.repository.learning_queue import WAITING, Stage
from sinan.repository.reader import Reader

NO_LLM = "No LLM is set, so nothing will be learned. Set llm.url and llm.model."


@dataclass(frozen=True, slots=True)
class Progress:
    enabled: bool
    waiting: int
    done: int
    failed: int
    memories: int
    tokens_today: int
    daily_tokens: int | None
    blocked_by: str | None


def progress(reader: Reader, judge: Judge | None) -> Progress:
    reader.caller.require_manager("see how far learning has got")
    db, id_ = reader.db, reader.workspace_id
    spent = llm_queue.spent_today(db, id_)
    return Progress(
        enabled=reader.settings.learning,
        waiting=learning_queue.count(db, id_, *WAITING),
        done=learning_queue.count(db, id_, Stage.DONE),
        failed=learning_queue.count(db, id_, Stage.FAILED),
        memories=learning_queue.count_learned(db, id_),
        tokens_today=spent,
        daily_tokens=judge.settings.daily_tokens if judge else None,
        blocked_by=_obstacle(reader, judge, spent),
    )


def pending(reader: Reader) -> int:
    """The messages that an LLM would be sent."""
    is_on = reader.settings.learns
    return learning_queue.count(reader.db, reader.workspace_id, *WAITING) if is_on else 0


def _obstacle(reader: Reader, judge: Judge | None, spent: int) -> str | None:
    if not reader.settings.learning:
        return "The setting `learning` is off."
    if not reader.settings.memory_enabled:
        return "The setting `memory_enabled` is off."
    if judge is None:
        return NO_LLM
    if spent >= judge.settings.daily_tokens:
        return "Today's llm.daily_tokens are used up. Learning goes on after midnight UTC."
    if not judge.is_available:
        return judge.problem or "The LLM has not passed its test yet."
    return None
