"""A row for each agent and time."""

from dataclasses import replace

from netsway.data.layouts.roles import Roles, took
from netsway.data.options import ReadOptions
from netsway.errors import Message, Option


def long(roles: Roles, options: ReadOptions) -> Roles | None:
    """A table with a column of agents is long. One spare column holds the opinions."""
    sheet = roles.sheet
    if roles.agent is None:
        return None
    if roles.opinion is None and options.opinion is not None:
        sheet.find(options.opinion, "opinion")
    if not roles.time:
        raise roles.unclear("time")
    if roles.opinion is not None:
        return roles
    if len(roles.rest) != 1:
        hint = Message(
            " If each column is an agent, name the column {column} with {run} or {ignore}.",
            column=sheet.name(roles.agent),
            run=Option("run"),
            ignore=Option("ignore"),
        )
        raise roles.unclear("opinion", hint if roles.rest else "")
    return replace(roles, sheet=took(sheet, "opinion", *roles.rest), opinion=roles.rest[0], rest=[])
