"""The top of the report: how far the data go, and who matters."""

from typing import NamedTuple

from markupsafe import Markup

from netsway.inference.pooled.weighed import is_pooled
from netsway.views.contents import Contents
from netsway.views.words import counted, percent

SURE = 0.9
VERDICTS = {
    "found": "The data show that people influence each other.",
    "absent": "Do not count on people to influence each other.",
    "unclear": "Influence between people is not confirmed.",
    None: "The network was not tested.",
}


class Headline(NamedTuple):
    heading: str
    lead: str
    """The answer, which is set in bold. It is empty where the data back no advice."""
    details: list[str]


def verdict(found: Contents) -> Headline:
    heading, net = "How far the data support it", found.network
    if not found.inferred and net.verdict is None:
        detail = "Everything here holds only as far as people really follow these ties."
        lead = "The network was given, and not checked against opinions."
        return Headline(heading, lead, [detail])
    if not found.ranked:
        return Headline(heading, VERDICTS[net.finding], [net.verdict or "", "Nobody is ranked."])
    caveat = "This comes from observation, so an unrecorded cause can still mislead."
    speakers = found.people.sentence(found.voices["source"].unique())
    crowd = Markup("People follow {}the crowd as a whole.").format(speakers and speakers + ", and ")
    details = [
        net.verdict or "So its ties, the ranking and any plan may rest on chance.",
        _tie_count(found),
        crowd * found.crowd,
        caveat * bool(len(found.likely) or found.crowd),
    ]
    return Headline(heading, VERDICTS[net.finding], details)


def _tie_count(found: Contents) -> str:
    likely, doubtful = found.likely["probability"], len(found.doubtful)
    if not found.weighed:
        return f"The {counted(len(likely), 'tie')} were given, and not checked one by one."
    if not len(likely):
        said = "No single tie was confirmed." * (not found.crowd)
    elif is_pooled(found.network):
        said = (
            "The evidence is for the list as a whole, and single ties are in doubt: "
            f"{len(likely):,} are more likely than not."
        )
    else:
        sure = (likely >= SURE).sum()
        said = f"{counted(len(likely), 'tie')} found, {sure:,} at least {SURE:.0%} sure."
    more = counted(doubtful, "more tie" if len(likely) else "tie")
    return said + f" {more} {'is' if doubtful == 1 else 'are'} doubtful." * bool(doubtful)


def who_matters(found: Contents) -> Headline:
    heading, table = "Who matters", found.ranking
    shares, equal = table["influence"], 1 / len(table)
    # Name only those who stand out from an equal share, and are not dwarfed by the first.
    top = shares[shares > max(1.1 * equal, shares.max() / 10)].head(3)
    if top.empty:
        detail = f"Each has close to an equal share, {percent(equal)}."
        return Headline(heading, "Everybody matters about equally.", [detail])
    verb = "holds" if len(top) == 1 else "hold"
    lasting = "lasting " if found.sooner else ""
    holders = found.people.sentence(top.index)
    lead = holders + f" {verb} {percent(top.sum())} of the {lasting}influence."
    details = [
        f"If all {len(table):,} mattered equally, that would be {percent(len(top) * equal)}."
    ]
    if found.sooner:
        details.append("Nobody outside can move them, and the rest slowly follow.")
        soon = found.people.sentence(table["sooner"].nlargest(3).index)
        details.append(f"Within {found.sooner}, " + soon + " matter most.")
    elif len(table) > len(top) and table["high"].iloc[len(top) :].max() > table["low"].iloc[0]:
        details.append("The order is not certain: others could rank as high.")
    return Headline(heading, lead, details)
