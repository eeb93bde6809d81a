"""The column of a table of adoptions that says who is in which group."""

from collections.abc import Container

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices
from netsway.data.cells.labels import lookalike_notes, parse_names
from netsway.data.headings import GROUPS
from netsway.data.names import printable
from netsway.data.options import ReadOptions
from netsway.data.sheet import Sheet
from netsway.errors import Message, Option


def adopter_groups(
    sheet: Sheet, options: ReadOptions, taken: Container[int | None], agent: Array, agents: pd.Index
) -> tuple[Indices | None, list[Message]]:
    """Return each agent's group, if a column holds that. Those who have none share one."""
    if options.group is not None:
        column = sheet.find(options.group, "group")
    elif found := [k for k in sheet.free if sheet.keys[k] in GROUPS and k not in taken]:
        column = min(found, key=lambda k: GROUPS.index(sheet.keys[k]))
    else:
        return None, []
    with sheet.located(column):
        codes, labels = parse_names(sheet.frame[column], sheet.typed)
    group = np.full(len(agents), -1)
    np.maximum.at(group, agent, codes)
    name = sheet.name(column)
    if (moved := (codes >= 0) & (codes != group[agent])).any():
        who = printable(agents[agent[moved.argmax()]])
        if options.group is None:
            template = "The column {column} gives no groups, since {who} is in several."
            return None, [Message(template, "mixed-groups", column=name, who=who)]
        raise sheet.error(
            "{who} is in two groups of the column {column}. Give each agent one, or leave {option} "
            "out.",
            "mixed-groups",
            int(moved.argmax()),
            who=who,
            column=name,
            option=Option("group"),
        )
    group = np.unique(group, return_inverse=True)[1]
    if options.group is None and not 1 < group.max() + 1 < len(agents):
        return None, []  # One group says nothing, and one for each person would leave no evidence.
    template = "Took {count:,} groups from the column {column}. Each has its own trend."
    note = Message(template, "groups", count=int(group.max()) + 1, column=name)
    return group, [note, *lookalike_notes(labels, "groups")]
