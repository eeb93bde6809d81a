"""A row for each tie, with a column for each of its ends."""

from netsway.data.headings import ANY_AGENT, ENDS, MOST_SEARCHED, end_key
from netsway.data.layouts.roles import TieRoles
from netsway.data.options import ReadOptions, several
from netsway.data.sheet import Sheet


def edges(sheet: Sheet, options: ReadOptions) -> TieRoles | None:
    """The ends are named by keyword, or are called source and target, from and to, and so on."""
    ends = [
        sheet.find(several(name)[0], option) if several(name) else None
        for option, name in (("source", options.source), ("target", options.target))
    ]
    named = {end_key(sheet.keys[k]): k for k in sheet.free[:MOST_SEARCHED][::-1] if k not in ends}
    for pair in ENDS:
        source, target = (named.get(n) if k is None else k for k, n in zip(ends, pair, strict=True))
        if source is not None and target is not None:
            break
    else:
        if ends == [None, None]:
            return None
        role = "source" if ends[0] is None else "target"
        source, target = (sheet.find(role, role) if k is None else k for k in ends)
    if ends == [None, None] and options.layout is None and _holds_opinions(sheet, source, target):
        return None
    asked = next((k for k in (target, source) if sheet.keys[k] in (*ANY_AGENT, "ego")), None)
    return TieRoles(sheet, source, target, list(sheet.graph or ()), asked)


def _holds_opinions(sheet: Sheet, *ends: int) -> bool:
    """A log may say where each opinion came from, and agents may be called Source and Target."""
    fractions = any(
        sheet.frame[k].dtype.kind == "f" and (sheet.frame[k] % 1 > 0).any() for k in ends
    )
    return sheet.graph is None and (fractions or not {"agent", "opinion"}.isdisjoint(sheet.keys))
