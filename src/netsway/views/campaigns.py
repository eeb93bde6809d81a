"""How far a series of campaigns has come, and whom its groups hold, in words."""

from dataclasses import replace

import pandas as pd

from netsway.control.weekly import NextCampaign
from netsway.views.words import listed, percent

MOST_MEMBERS = 50  # In a row of a terminal's table. JSON and the page have them all.


def progress_sentences(progress: NextCampaign) -> list[str]:
    """Return the summary with its notes apart, so that a front end can spell their options."""
    return [replace(progress, notes=()).summary(), *progress.notes]


def group_members(people: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each group and campaign of `contacts_by_person`, with its members."""
    return people.groupby(["campaign", "group"], as_index=False).agg(
        each=("share", lambda shares: f"{percent(shares.iloc[0])} of a contact"),
        members=("agent", lambda names: listed(names, MOST_MEMBERS)),
    )
