"""Put the library's messages into a lay reader's words.

Messages use the field's terms, as the commands and the manual do. Saved networks keep them as
text, so they are translated here, at the edge, and not where they are made.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from markupsafe import Markup, escape

from netsway.errors import Option, worded
from netsway.model.network import Network
from netsway.views.words import label, length_of_time

# Where one term begins another, the longer comes first.
GLOSSARY = {
    "an agent": "a person",
    "agents'": "people's",
    "agents": "people",
    "agent": "person",
    "a cap of": "an assumed strength of",
    "a higher cap": "stronger contacts",
    "the cap": "the assumed strength",
    "cap": "the strength of a contact",
    "would not lower the cost": "would not help",
    "held-out": "unseen",
    "log-loss": "forecast error",
    "degroot dynamics": "the averaging model",
    "consensus dynamics": "the gradual averaging model",
    "voter dynamics": "the vote-copying model",
    "logistic dynamics": "the weighted-vote model",
    "adoption dynamics": "the adoption model",
    "choice dynamics": "the word-copying model",
    "degroot": "averaging",
    "consensus": "gradual averaging",
    "heteroscedastic": "uneven shocks",
    "diffusion centrality": "widest reach",
    "one seed": "one early adopter",
}
GLOSSARY |= {term.capitalize(): lay.capitalize() for term, lay in GLOSSARY.items()}
_TERM = re.compile(rf"(?<![\w-])(?:{'|'.join(GLOSSARY)})(?![\w=-])")
_TIME = r"(?P<time>\d+(?:\.\d+)?(?:e[+-]\d+)?) time units?\b"
_OPTION = "\x02([^\x02\x03]*)\x03"
_DATE = r"\b\d{4}-\d\d-\d\d\b"  # Marked up, so that no line breaks inside it.
_QUOTED = r"“[^”]*”|(?<!\w)'[^']*'(?!\w)"


@dataclass(frozen=True, eq=False)
class PlainWords:
    """Words messages about `network`, if there is one yet. Names, quotes and options stay."""

    network: Network | None
    spell: Callable[[Option], str]
    own: Sequence[object] = ()
    """More of the user's own text, such as the names of columns."""

    def __call__(self, messages: Iterable[str | None]) -> Markup:
        """Return the messages as one paragraph. One that is markup already is left alone."""
        parts = (m if isinstance(m, Markup) else self._marked_up(m) for m in messages if m)
        return Markup(re.sub(_DATE, r"<time>\g<0></time>", " ".join(parts)))

    def text(self, message: str) -> str:
        return self._parts.sub(self._translated, message)

    def _marked_up(self, message: str) -> Markup:
        spelled = worded(message, lambda option: f"\x02{self.spell(option)}\x03")
        return Markup(re.sub(_OPTION, r"<code>\1</code>", str(escape(self.text(spelled)))))

    @cached_property
    def _parts(self) -> re.Pattern[str]:
        own = [*self.own, *([] if self.network is None else _own_words(self.network))]
        # Numbered names, such as "agent 17", share one pattern however many there are.
        risky = {re.sub(r"\d+", r"\\d+", re.escape(n)) for n in map(label, own) if _TERM.search(n)}
        kept = [rf"{name}(?!\w)" for name in sorted(risky, key=len, reverse=True)]
        return re.compile("|".join([_OPTION, _QUOTED, *kept, _TIME, f"(?P<term>{_TERM.pattern})"]))

    def _translated(self, found: re.Match[str]) -> str:
        if found["time"]:
            period = 1.0 if self.network is None else self.network.period
            return length_of_time(float(found["time"]), None, period)
        return GLOSSARY.get(found["term"], found[0])


def _own_words(net: Network) -> list[object]:
    """Return the user's names for people, choices, drivers and topics."""
    return [
        *net.agents,
        *(net.vocabulary.words if net.vocabulary else ()),
        *(net.drivers.names if net.drivers else ()),
        *(() if net.topics is None else net.topics),
    ]
