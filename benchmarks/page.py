"""Show results in the terminal, and write them into docs/benchmarks.md."""

import platform
import re
from importlib.metadata import version
from pathlib import Path

from benchmarks.measure import Row, Table, cores
from netsway.runtime.writing import atomic

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
LIBRARIES = ("netsway", "numpy", "scipy", "pandas", "numba")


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


def write(area: str, seed: int, results: list[Row | Table], page: Path = PAGE) -> None:
    """Replace what stands between the area's two markers. A new area goes at the end."""
    tables = [result for result in results if isinstance(result, Table)]
    lines = [
        [row.job, row.measured, row.target, verdict(row).replace("missed", "**missed**")]
        for row in results
        if isinstance(row, Row)
    ]
    tables.append(
        Table("Targets" if tables else "", ["Job", "Measured", "Target", "Result"], lines)
    )
    stamp = f"`python -m benchmarks {area} --seed {seed}` on {machine()}"
    body = "\n\n".join([*map(_markdown, tables), stamp])

    start, end = f"<!-- begin {area} -->", f"<!-- end {area} -->"
    text = page.read_text("utf-8")
    if start not in text:
        text += f"\n## {area.capitalize()}\n\n{start}\n{end}\n"
    before, _, rest = text.partition(start)
    _, closed, after = rest.partition(end)
    if not closed:
        raise SystemExit(f"{page.name} has {start} without {end}. Put that marker back.")
    with atomic(page) as draft:
        draft.write_text(f"{before}{start}\n\n{body}\n\n{end}{after}", "utf-8")


def _markdown(table: Table, aligned: bool = False) -> str:
    rows = [[cell.replace("|", r"\|") for cell in row] for row in (table.header, *table.lines)]
    widths = [max(map(len, column)) if aligned else 0 for column in zip(*rows, strict=True)]
    rows.insert(1, ["---".ljust(width, "-") for width in widths])
    grid = "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
    return "\n\n".join(filter(None, [table.title and f"### {table.title}", grid, table.note]))
