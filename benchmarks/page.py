"""Show results in the terminal, and write them into docs/benchmarks.md."""

import platform
import re
from importlib.metadata import version
from pathlib import Path

from benchmarks.measure import MISSED, Row, Table, cores
from netsway.runtime.writing import atomic

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
LIBRARIES = ("netsway", "numpy", "scipy", "pandas", "numba")
LEAD = "headlines"  # The name in the markers of the leading table.
_COLUMNS = ["Job", "Measured", "Target", "Result"]


def machine() -> str:
    """Describe the processor and the libraries, and nothing that identifies the computer."""
    details = Path("/proc/cpuinfo")
    named = details.exists() and re.search(r"model name\s*: (.+)", details.read_text())
    model = named[1] if named else platform.processor() or platform.machine()
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return f"{model}, cores used: {cores()}. Python {platform.python_version()}, {libraries}."


def verdict(row: Row) -> str:
    return "" if row.met is None else "met" if row.met else "missed"


def shown(result: Row | Table) -> str:
    """Return a result as the terminal shows it."""
    if isinstance(result, Table):
        return f"\n{_markdown(result, aligned=True)}"
    target = f" (target: {result.target})" if result.target else ""
    return f"{verdict(result):8}{result.job}: {result.measured}{target}"


def misses(results: list[Row | Table]) -> list[str]:
    """Return each line of these results that falls short of a target."""
    tables = ([_cells(one)] if isinstance(one, Row) else one.lines for one in results)
    return [" | ".join(line) for lines in tables for line in lines if MISSED in line[-1]]


def write(
    area: str, seed: int, seconds: float, results: list[Row | Table], page: Path = PAGE
) -> None:
    """Replace the area's tables, and its rows of the leading table. A new area goes at the end."""
    rows = [result for result in results if isinstance(result, Row)]
    tables = [result for result in results if isinstance(result, Table)]
    if lines := [_cells(row) for row in rows if not row.headline]:
        tables.append(Table("", _COLUMNS, lines))
    stamp = f"`python -m benchmarks {area} --seed {seed}`, {seconds:.0f} s."
    text = _with_machines_named(page.read_text("utf-8"))
    if f"<!-- begin {area} -->" not in text:
        text += f"\n## {area.capitalize()}\n\n<!-- begin {area} -->\n<!-- end {area} -->\n"
    text = _with_part(text, area, *map(_markdown, tables), stamp)
    text = _with_headlines(text, area, [row for row in rows if row.headline])
    with atomic(page) as draft:
        draft.write_text(text, "utf-8")


def _with_machines_named(text: str) -> str:
    """The page names one machine. Before that changes, older tables get the name of theirs."""
    named = re.search(r"^Measured on (.+)$", _split(text, LEAD)[1], re.M)
    if not named or named[1] == machine():
        return text
    return re.sub(r"(?m)^(`python -m benchmarks .+ s)\.$", lambda m: f"{m[1]}, on {named[1]}", text)


def _with_headlines(text: str, area: str, rows: list[Row]) -> str:
    """Each line ends with a link that names its area. Lines follow the order of the page."""
    areas = [name for name in re.findall(r"<!-- begin (\w+) -->", text) if name != LEAD]
    links = {name: f"[{name}](#{_anchor(text, name)})" for name in areas}
    new = [[*_cells(row), links[area]] for row in rows]
    header, rule, *fresh = _markdown(Table("", [*_COLUMNS, "Method"], new)).splitlines()
    old, lines = _split(text, LEAD)[1].splitlines(), [header, rule]
    for name in areas:
        lines += fresh if name == area else [line for line in old if f"| [{name}](#" in line]
    counts = {name: _split(text, name)[1].count(MISSED) for name in areas}
    below = ", ".join(f"{links[name]} {count}" for name, count in counts.items() if count)
    notes = f"More lines with a missed target: {below or 'none'}.", f"Measured on {machine()}"
    return _with_part(text, LEAD, "\n".join(lines), *notes)


def _anchor(text: str, area: str) -> str:
    heading = re.findall(r"^## (.+)$", _split(text, area)[0], re.M)[-1]
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _split(text: str, name: str) -> tuple[str, str, str]:
    """Return the text up to a part's first marker, the part, and the rest from its second."""
    start, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    before, _, rest = text.partition(start)
    part, closed, after = rest.partition(end)
    if not closed:
        raise SystemExit(f"{PAGE.name} needs {start} and then {end}. Put the lost marker back.")
    return before + start, part, end + after


def _with_part(text: str, name: str, *paragraphs: str) -> str:
    before, _, after = _split(text, name)
    return "\n\n".join([before, *paragraphs, after])


def _cells(row: Row) -> list[str]:
    return [row.job, row.measured, row.target, verdict(row).replace("missed", MISSED)]


def _markdown(table: Table, aligned: bool = False) -> str:
    rows = [[cell.replace("|", r"\|") for cell in row] for row in (table.header, *table.lines)]
    widths = [max(map(len, column)) if aligned else 0 for column in zip(*rows, strict=True)]
    lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]
    lines.insert(1, f"|{'|'.join('-' * max(width + 2, 3) for width in widths)}|")
    grid = "\n".join(lines)
    return "\n\n".join(filter(None, [table.title and f"### {table.title}", grid, table.note]))
