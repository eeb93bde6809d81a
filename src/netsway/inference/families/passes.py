"""A pass of a filter over the panel, which each worker makes once a round."""

import threading
import uuid
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from netsway.inference.search.fit import P

Result = TypeVar("Result")
_filtering = threading.Lock()


@dataclass(frozen=True, eq=False)
class FilterPass(ABC, Generic[P, Result]):
    token: str = field(init=False, default_factory=lambda: uuid.uuid4().hex)

    @abstractmethod
    def run(self, panel: P) -> Result: ...

    @staticmethod
    @abstractmethod
    def latest(panel: P) -> dict[str, Result]:
        """Return where the panel keeps its latest pass."""

    def over(self, panel: P) -> Result:
        with _filtering:
            if self.token not in (latest := self.latest(panel)):
                latest.clear()
                latest[self.token] = self.run(panel)
            return latest[self.token]
