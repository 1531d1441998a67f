"""Gives a line that names no kernel to the line that it answers.

Compilers that run side by side mix their lines. Where several questions are open at once, nothing
says which answer is whose, unless the lines' prefixes do or the answers are all the same.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

_Subject = TypeVar("_Subject")
_Answer = TypeVar("_Answer")


@dataclass(eq=False)
class Question(Generic[_Subject, _Answer]):
    subject: _Subject
    stream: str
    answer: _Answer | None = None
    rivals: "list[Question[_Subject, _Answer]]" = field(default_factory=list)
    """Those whose answers may have been its own, itself among them. All share one list."""


class Waiting(Generic[_Subject, _Answer]):
    def __init__(self) -> None:
        self._open: dict[Question[_Subject, _Answer], None] = {}
        self._by_stream: dict[str, dict[Question[_Subject, _Answer], None]] = {}
        self._agreement: dict[tuple[int, object], bool] = {}

    def __len__(self) -> int:
        return len(self._open)

    def ask(self, subject: _Subject, stream: str) -> Question[_Subject, _Answer]:
        question = Question[_Subject, _Answer](subject, stream)
        self._open[question] = self._by_stream.setdefault(stream, {})[question] = None
        return question

    def answer(self, answer: _Answer, stream: str) -> Question[_Subject, _Answer] | None:
        """Answer the oldest question of that stream, or else of any. Return it, if there is one."""
        if not (candidates := self._by_stream.get(stream) or self._open):
            return None
        oldest = next(iter(candidates))
        rivals = oldest.rivals or []
        for each in reversed(candidates):
            if each.rivals:  # All before it were open with it, and so are rivals already.
                break
            rivals.append(each)
            each.rivals = rivals
        oldest.answer = answer
        self.withdraw(oldest)
        return oldest

    def withdraw(self, question: Question[_Subject, _Answer]) -> None:
        self._open.pop(question, None)
        self._by_stream[question.stream].pop(question, None)

    def agree_on(
        self,
        question: Question[_Subject, _Answer],
        aspect: Callable[[Question[_Subject, _Answer]], Hashable],
    ) -> bool:
        """Once the log has ended, return whether a question's rivals are all alike in something."""
        if (key := (id(question.rivals), aspect)) not in self._agreement:
            self._agreement[key] = len(set(map(aspect, question.rivals))) <= 1
        return self._agreement[key]
