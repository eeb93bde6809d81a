"""The page in real Chromium. Every test also fails on a console error or a network request."""

import pandas as pd
import pytest

import netsway as ns
from netsway.data.files import read_table
from netsway.simulation.cases import voter_case
from tests.views.kinds import saved

HUB = "</script><img src=x onerror=alert(1)>"
NAMES = [HUB, "$x^{$", "=SUM(A1)", "Zoë", "Zoltan", "{{ 7*7 }}", "<!--", "李明"]


@pytest.fixture(scope="module")
def net():
    """The hub influences everybody, and listens to Zoë alone."""
    ties = [(HUB, name, 0.1 * place) for place, name in enumerate(NAMES) if place]
    table = pd.DataFrame([*ties, ("Zoë", HUB, 0.1)], columns=["source", "target", "weight"])
    return ns.Network.from_edges(table)


@pytest.fixture(scope="module")
def small(net, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "page.html"
    return ns.report(net, path, title=HUB, goal=1, budget=1, cap=0.2, campaigns=2, horizon=2)


def names(page, where):
    return page.locator(f"{where} a").all_text_contents()


def test_the_panel_gives_a_ties_sign_and_delay(visit, tmp_path):
    ties = {"source": "Ana", "target": ["Bo", "Cy"], "weight": [-0.3, 0.2], "delay": [0, 2]}
    net = ns.Network.from_edges(pd.DataFrame(ties), dynamics="degroot", middle=0)
    page = visit(ns.report(net, tmp_path / "page.html"))
    page.fill("#search", "Ana")
    assert page.locator("#listeners span").all_text_contents() == [
        "weight -0.3",
        "weight 0.2, delay 2",
    ]
    for look in ("#arrows .negative", "#arrows .delayed", "#all-ties .negative"):
        assert page.locator(look).count() == 1


def test_the_panel_gives_no_rank_where_nothing_is_found(visit, tmp_path):
    page = visit(saved("strangers", tmp_path))
    page.fill("#search", "Søren")
    assert (page.text_content("#chosen"), page.text_content("#standing")) == ("Søren", "")


def test_clicking_a_disc_shows_both_directions(visit, small):
    page = visit(small)
    page.locator("#overlay circle", has_text="Zoë").click()
    assert page.text_content("#chosen") == "Zoë"
    assert names(page, "#sources") == names(page, "#listeners") == [HUB]
    assert page.locator("#arrows line").count() == 2

    page.click("#sources a")
    assert names(page, "#sources") == ["Zoë"]
    assert names(page, "#listeners") == NAMES[:0:-1]
    page.click("#clear")
    assert page.is_hidden("#panel") and page.locator("#arrows line").count() == 0


def test_each_name_is_drawn_beside_its_own_disc(visit, small):
    page = visit(small)
    for name in NAMES[1:]:
        disc = page.locator("#overlay circle").filter(has=page.get_by_text(name)).bounding_box()
        text = page.locator("#map text", has_text=name).bounding_box()
        for start, size in (("x", "width"), ("y", "height")):
            apart = abs(text[start] + text[size] / 2 - disc[start] - disc[size] / 2)
            assert apart < (text[size] + disc[size]) / 2 + 8


def test_tables_sort_by_value_in_both_directions(visit, small, net):
    page, shares = visit(small), ns.influence(net, 2)["influence"]
    for falling in (True, False):
        page.click("#influence th:has(:text-is('Influence'))")
        assert names(page, "#influence tbody") == list(
            shares.sort_values(ascending=not falling).index
        )
    page.click("#influence th:has-text('Person')")
    ordered = names(page, "#influence tbody")
    assert ordered.index("Zoë") + 1 == ordered.index("Zoltan")


def test_a_download_is_the_whole_table_and_safe_in_a_spreadsheet(visit, small, net, tmp_path):
    page = visit(small)
    with page.expect_download() as download:
        page.click("[data-csv=influence]")
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    assert "\n=" not in path.read_text("utf-8")
    shares = read_table(path).set_index("agent")["influence"].astype(float)
    assert shares.to_dict() == pytest.approx(ns.influence(net, 2)["influence"].to_dict())


def test_names_stay_text(visit, small):
    page = visit(small)
    assert page.title() == page.text_content("h1") == HUB
    assert set(names(page, "#influence tbody")) == set(NAMES)
    assert (page.locator("img").count(), page.locator("script:not([type])").count()) == (0, 1)


def test_ten_thousand_agents_fit_in_5_mb_and_all_can_be_found(visit, tmp_path):
    net = voter_case(10_000, 0)
    net = net.replace(agents=pd.Index([f"Firstname Surname-{i:05}" for i in range(10_000)]))
    path = ns.report(net, tmp_path / "large.html")
    assert path.stat().st_size < 5_000_000
    page = visit(path)
    assert page.is_visible("#communities")
    assert page.locator("#overlay circle").count() == 200

    last = ns.influence(net).index[-1]
    page.fill("#search", last)
    assert set(names(page, "#sources")) == set(net.edges().query("target == @last")["source"])
    assert page.text_content("#discs .chosen") == last  # Drawn, though not among the top 200.
    page.click("[data-unfold=influence]")
    assert page.locator("#influence tbody tr:visible").count() == 500
