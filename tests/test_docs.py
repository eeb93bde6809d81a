"""The manual's examples run, print what it quotes, and agree with the code."""

import inspect
import re
import shlex
import tomllib
from pathlib import Path
from typing import get_type_hints

import matplotlib
import pytest

import netsway as ns
from tests.cli.running import netsway

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run_commands(code):
    printed = ""
    for line in code.replace("\\\n", " ").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert program == "netsway", f"Put this in a text block: {line}"
        ran = netsway(*arguments)
        assert ran.status == 0, f"{line}\n{ran.err}"
        printed += ran.out
    return printed


@pytest.mark.usefixtures("each_fit_once")
@each([page for page in PAGES if re.search("```(python|sh)\n", text_of(page))])
def test_examples_run_and_print_what_is_quoted(page, tmp_path, monkeypatch, capsys):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    text, names, printed = text_of(page), {}, ""
    for block in FENCE.finditer(text):
        kind, code = block.groups()
        if kind == "python":
            # Blank lines make a traceback give the line of the page.
            exec(compile("\n" * text.count("\n", 0, block.start(2)) + code, page, "exec"), names)
            printed = capsys.readouterr().out
        elif kind == "sh":
            printed = run_commands(code)
        elif kind == "output":
            lines = (".*".join(map(re.escape, line.split("..."))) for line in code.splitlines())
            in_order = "(?:.*\n)*?".join(f"^{line}\n" for line in lines)
            assert re.search(in_order, printed, re.MULTILINE), f"{code}\nis not in\n{printed}"
        else:
            assert kind == "text"


@each(PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCE.sub("", text_of(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text_of(PAGES[0])] == []


@pytest.mark.parametrize("name", ns.__all__)
def test_the_reference_gives_every_public_name_and_its_arguments(name):
    reference, value = text_of("docs/reference.md"), getattr(ns, name)
    if name in ("NetswayError", "Network", "Plan"):  # Users get these, and do not call them.
        assert f"`{name}`" in reference
        return
    signature = inspect.signature(value)
    bare = [p.replace(default=p.empty, annotation=p.empty) for p in signature.parameters.values()]
    assert f"`{name}{inspect.Signature(bare)}`" in reference


@pytest.mark.parametrize("name", ["Observations", "Network", "Plan"])
def test_the_members_in_the_reference_exist(name):
    table = text_of("docs/reference.md").split(f"| Member of `{name}`")[1].split("\n\n")[0]
    listed = re.findall(r"`(\w+)", "".join(re.findall(r"^\|[^|]*", table, re.MULTILINE)))
    kind = getattr(ns, name)
    assert listed
    assert set(listed) <= {*dir(kind), *get_type_hints(kind)}


def test_the_architecture_gives_the_real_layers_and_files():
    text = text_of("docs/architecture.md")
    contract = tomllib.loads(text_of("pyproject.toml"))["tool"]["importlinter"]["contracts"][0]
    rows = re.findall(r"^\| (`.*?`) \|", text.split("## The main path")[0], re.MULTILINE)
    assert [row.replace("`", "").replace(",", " |") for row in rows] == contract["layers"]
    for file in re.findall(r"`((?:\w+/)+\w+\.py)`", text):
        assert (ROOT / "src/netsway" / file).exists() or (ROOT / file).exists(), file
