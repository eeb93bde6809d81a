"""The rules by which opinions move: a file for each, and an entry in `DYNAMICS`."""

from netsway.errors import NetswayError, Option
from netsway.model.dynamics.adoption import Adoption
from netsway.model.dynamics.base import Dynamics
from netsway.model.dynamics.choice import Choice
from netsway.model.dynamics.consensus import Consensus
from netsway.model.dynamics.degroot import DeGroot
from netsway.model.dynamics.logistic import Logistic
from netsway.model.dynamics.voter import Voter

__all__ = ["DYNAMICS", "Dynamics", "dynamics_named"]

CONSENSUS = Consensus("consensus")
DEGROOT = DeGroot("degroot")
VOTER = Voter("voter")
LOGISTIC = Logistic("logistic")
ADOPTION = Adoption("adoption")
CHOICE = Choice("choice")

DYNAMICS: dict[str, Dynamics] = {
    str(one): one for one in (CONSENSUS, DEGROOT, VOTER, LOGISTIC, ADOPTION, CHOICE)
}


def dynamics_named(name: str) -> Dynamics:
    if not isinstance(name, str) or name not in DYNAMICS:
        raise NetswayError(
            "dynamics is {given!r}. Choose one of {listed}.",
            kind="unknown-dynamics",
            given=name,
            listed=", ".join(DYNAMICS),
            option=Option("dynamics"),
            choices=list(map(str, DYNAMICS)),
        )
    return DYNAMICS[name]
