"""The layouts, in the order in which they are tried. Each returns None for a table of another."""

from netsway.data.layouts.edges import edges
from netsway.data.layouts.long import long
from netsway.data.layouts.matrix import matrix
from netsway.data.layouts.nominations import nominations
from netsway.data.layouts.pairs import pairs
from netsway.data.layouts.people import people
from netsway.data.layouts.roles import Roles, TieRoles, claim_columns
from netsway.data.layouts.wide import wide
from netsway.data.names import listing
from netsway.data.options import ReadOptions
from netsway.data.sheet import Sheet
from netsway.errors import NetswayError, Option

# Networks go first, so that none is ever taken for opinions.
OF_TIES = {"nominations": nominations, "edges": edges, "matrix": matrix, "pairs": pairs}
OF_OPINIONS = {"people": people, "long": long, "wide": wide}


def tie_roles(sheet: Sheet, options: ReadOptions) -> TieRoles | None:
    """Return the roles in a table of ties, or None if it is none."""
    if options.layout not in (None, *OF_TIES, *OF_OPINIONS):
        choices = [*OF_OPINIONS, *OF_TIES]
        raise NetswayError(
            "{given} is no layout. Give one of {listed}.",
            "unknown-layout",
            given=Option("layout", options.layout),
            listed=listing(choices, 12),
            choices=choices,
        )
    tried = (layout for name, layout in OF_TIES.items() if options.layout in (None, name))
    return next(filter(None, (layout(sheet, options) for layout in tried)), None)


def opinion_roles(sheet: Sheet, options: ReadOptions) -> Roles:
    """Return the roles in a table of opinions."""
    if sheet.frame.empty:
        raise sheet.error("there are no rows of data. Add them below the column names.", "no-rows")
    roles = claim_columns(sheet, options)
    tried = (layout for name, layout in OF_OPINIONS.items() if options.layout in (None, name))
    if found := next(filter(None, (layout(roles, options) for layout in tried)), None):
        return found
    raise sheet.error(
        "the table does not fit {given}. Leave that out, or name the columns.",
        "wrong-layout",
        given=Option("layout", options.layout),
    )
