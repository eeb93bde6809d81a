"""The people of a page: each has a number there, by which links and the script know them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from markupsafe import Markup

from netsway.data.names import in_sentence
from netsway.views.words import joined, label, shortened

MOST_PEOPLE = 20_000  # This and the next keep the page small enough to mail.
MOST_NAME_BYTES = 400_000
LONGEST_NAME = 160  # Characters. A longer cell is a remark that was taken for a name.
LONGEST_IN_SENTENCE = 40  # A line of a phone's screen.
_LINK = Markup('<a href="#network" data-agent="{}" dir="auto">{}</a>')


@dataclass(frozen=True, eq=False)
class People:
    """Those whom the page has room for, the most influential first."""

    agents: pd.Index
    names: list[str]

    @classmethod
    def of(cls, agents: pd.Index) -> "People":
        names = [full_name(agent) for agent in agents[:MOST_PEOPLE]]
        sizes = np.cumsum([len(name.encode(errors="replace")) for name in names])
        count = int((sizes <= MOST_NAME_BYTES).sum())
        return cls(agents[:count], names[:count])

    def numbers(self, agents: Iterable[object]) -> list[int]:
        """Return each agent's number, or -1 for one who is not on the page."""
        return self.agents.get_indexer(pd.Index(list(agents), tupleize_cols=False)).tolist()

    def links(self, agents: Iterable[object]) -> list[Markup]:
        """Return each name in full, for a list or a table."""
        agents = list(agents)
        return list(map(_link, self.numbers(agents), map(full_name, agents)))

    def sentence(self, agents: Iterable[object], after: Iterable[str] | None = None) -> Markup:
        """Return, say, "Ana, Bo and Cy" as links, each followed by its text in `after`."""
        agents = list(agents)
        names = (in_sentence(shortened(label(agent), LONGEST_IN_SENTENCE)) for agent in agents)
        links = map(_link, self.numbers(agents), names)
        tails = [""] * len(agents) if after is None else after
        return Markup(joined([link + tail for link, tail in zip(links, tails, strict=True)]))


def full_name(agent: object) -> str:
    return shortened(label(agent), LONGEST_NAME)


def _link(number: int, text: str) -> Markup:
    return _LINK.format(number, text) if number >= 0 else Markup("<bdi>{}</bdi>").format(text)
