"""Finding and following people in Chromium: by mouse, by keyboard, on a phone and on paper."""

import pandas as pd
import pytest

import netsway as ns
from netsway.views.parts import script, stylesheet
from tests.browsers import PHONE, accessibility_faults
from tests.views.kinds import ARABIC, HEBREW, KINDS, LONG, NAMES, job_of, page_of, planned, saved

OTHERS = ["Łukasz Straße", "Zoë", "zoe", "Zoltan", "李明", "🙂", "O'Neil-Smith"]
FOLLOWERS = [f"Follower {number}" for number in range(210)]


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """RepAdamSchiff is heard by everybody, so is the first of any matches by influence."""
    listeners = [name for name in [*NAMES, *OTHERS, *FOLLOWERS] if name != "RepAdamSchiff"]
    net = ns.Network.from_edges(pd.DataFrame({"source": "RepAdamSchiff", "target": listeners}))
    return ns.report(net, tmp_path_factory.mktemp("report") / "page.html")


def chosen(page):
    return page.text_content("#chosen") if page.is_visible("#panel") else None


def focused(page):
    return page.evaluate("document.activeElement.id || document.activeElement.textContent")


def back(page):
    page.evaluate("new Promise((done) => { onpopstate = () => done(); history.back(); })")


def test_enter_opens_the_person_who_was_meant(visit, crowded):
    page = visit(crowded)
    meant = {
        "RepAdams": "RepAdams",
        " repadams ": "RepAdams",
        "Chuck Grassley": "ChuckGrassley",
        "grassley, chuck": "ChuckGrassley",
        "soren": "Søren",
        "lukasz strasse": "Łukasz Straße",
        "kim lee": "Lee, Kim",
        "oneil smith": "O'Neil-Smith",
        "zoe": "zoe",
        "Zoë": "Zoë",
        "Follower 1": "Follower 1",
        "0123456789": LONG,
        "明": "李明",
        "🙂": "🙂",
    }
    for typed, name in meant.items():
        page.fill("#search", typed)
        page.keyboard.press("Enter")
        assert chosen(page) == name
    page.fill("#search", "follower")
    assert page.text_content("#found") == "210 matches. The first 200 are listed: type more."
    assert page.locator("#matches li").count() == 200
    page.fill("#search", "nobody")
    assert "Nobody on this page" in page.text_content("#found") and chosen(page) is None


def test_print_has_all_of_a_persons_ties_and_no_controls(visit, crowded):
    page = visit(crowded)
    page.fill("#search", "RepAdamSchiff")
    page.emulate_media(media="print")
    assert page.locator("#listeners a").count() == len(NAMES + OTHERS + FOLLOWERS) - 1
    assert page.eval_on_selector("#listeners", "list => list.scrollHeight <= list.clientHeight")
    assert page.is_hidden("#search") and page.is_hidden("#zoom") and page.is_visible("#overlay")


def test_the_keys_the_focus_and_back_follow_the_reader(visit, tmp_path):
    page = visit(saved("edge list", tmp_path))
    press = page.keyboard.press
    page.fill("#search", "rep")
    options = page.locator("#matches li").all_text_contents()
    press("Escape")
    assert page.is_hidden("#matches") and page.input_value("#search") == "rep"
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        press(key)
    assert (chosen(page), focused(page)) == (options[1], "chosen")
    press("ArrowDown")
    source = focused(page)
    press("Enter")
    assert source in (ARABIC, HEBREW) and (chosen(page), focused(page)) == (source, "chosen")
    back(page)
    assert chosen(page) == options[1]
    press("Escape")
    assert (chosen(page), focused(page), page.input_value("#search")) == (None, "search", "")

    link = page.locator("#influence tbody a").last
    link.focus()
    place = page.evaluate("scrollY")
    press("Enter")
    assert chosen(page) == link.text_content() and page.evaluate("scrollY") < place
    back(page)
    page.wait_for_function(f"() => scrollY === {place}")
    assert (chosen(page), focused(page)) == (None, link.text_content())
    link.click()
    page.click("nav a[href='#evidence']")
    assert chosen(page) == link.text_content()


def test_the_drawing_zooms_and_moves_and_a_drag_chooses_nobody(visit, tmp_path):
    page = visit(saved("edge list", tmp_path))
    discs = page.locator("#discs circle")

    def across():
        return discs.evaluate_all("all => all.map((disc) => disc.cx.baseVal.value)")

    home = across()
    page.focus("#map")
    page.keyboard.press("+")
    zoomed = across()
    assert zoomed[0] - zoomed[1] == pytest.approx(1.5 * (home[0] - home[1]), abs=0.01)
    page.keyboard.press("ArrowRight")
    assert across() == pytest.approx([x - 40 for x in zoomed], abs=0.01)
    page.click("#zoom :text('Reset')")
    assert across() == pytest.approx(home)

    discs.first.hover()
    box = discs.first.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 30, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()
    assert across() == pytest.approx([x + 30 for x in home], abs=1) and chosen(page) is None
    discs.first.click()
    assert chosen(page) == discs.first.text_content()


def test_two_fingers_zoom_the_drawing_and_not_the_page(visit, tmp_path):
    page = visit(saved("edge list", tmp_path), viewport=PHONE, has_touch=True, is_mobile=True)
    page.locator("#map").scroll_into_view_if_needed()
    box, touch = page.locator("#map").bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for kind, apart in (("touchStart", 30), ("touchMove", 50), ("touchMove", 80)):
        fingers = [{"x": x + side * apart, "y": y, "id": side + 1} for side in (-1, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_selector("#map.zoomed")
    assert page.evaluate("visualViewport.scale") == 1 and chosen(page) is None


def test_choosing_keeps_the_neighbours_names_clear_and_doubtful_ties_apart(visit, tmp_path):
    page, report = visit(saved("numbers", tmp_path)), page_of("numbers")
    edges = report.found.network.edges(0.2)
    person = edges["source"].iloc[edges["probability"].argmin()]
    own = edges[(edges["source"] == person) | (edges["target"] == person)]
    page.fill("#search", person)
    shown = page.locator("#labels text")
    assert {name[:9] for name in shown.all_text_contents()} == {
        name[:9] for name in [*own["source"], *own["target"]]
    }
    faded = (
        "(e) => { for (; e; e = e.parentElement) if (getComputedStyle(e).opacity < 1) return 1 }"
    )
    assert not any(name.evaluate(faded) for name in shown.all())
    doubtful = (own["probability"] < 0.5).sum()
    assert 0 < doubtful == page.locator("#panel li.doubtful:has-text('doubtful')").count()
    assert page.locator("#arrows .doubtful").count() == doubtful

    page.click("#standing button")
    labels = ns.communities(report.found.network)
    assert chosen(page) == f"Community {labels[person]}"
    members = labels.index[labels == labels[person]]
    assert set(page.locator("#members a").all_text_contents()) == set(members)


def test_a_host_can_mount_the_explorer_again_and_mark_another_plan(visit, tmp_path):
    first, job = page_of("edge list"), job_of("edge list")
    other = planned(job, goal=1, cap=0.5, contacts=1).found
    second = first.with_plan(other.plan, None, "b-")
    (host := tmp_path / "host.html").write_text(
        f"<meta charset=utf-8><style>{stylesheet()}</style><script>{script()}</script>"
        f"<div id=box></div>{first.part('contacts')}{second.part('contacts')}",
        "utf-8",
    )
    page = visit(host)
    for _ in range(2):
        page.evaluate(
            "(part) => { box.innerHTML = part; window.explorer = netsway.mount(box); }",
            str(first.part("explorer")),
        )
    assert page.locator("#discs .marked").count() == 3
    page.evaluate("(marks) => explorer.mark(marks)", {str(k): v for k, v in second.marks.items()})
    (name,) = other.plan.table()["agent"]
    assert page.locator("#discs .marked").all_text_contents() == [name]
    page.evaluate(
        "heard = []; addEventListener('netsway:choose', (e) => heard.push(e.detail.name))"
    )
    page.click("#b-campaigns a")
    assert page.evaluate("heard") == [name]
    assert page.text_content("#planned") == "In the plan: campaign 1."


def test_right_to_left_names_stay_in_order(visit, tmp_path):
    ties = pd.DataFrame({"source": [ARABIC, ARABIC, HEBREW], "target": list("abc"), "weight": 0.5})
    page = visit(ns.report(ns.Network.from_edges(ties), tmp_path / "page.html"))
    where = """(element, names) => names.map((name) => {
        const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range();
        while (!texts.nextNode().data.includes(name));
        const start = texts.currentNode.data.indexOf(name);
        range.setStart(texts.currentNode, start), range.setEnd(texts.currentNode, start + 1);
        const { x, y } = range.getBoundingClientRect();
        return [Math.round(y / 10), x];
    })"""
    for sentence in (".lead:has-text('hold')", "#ranking > p"):
        element = page.locator(sentence).first
        in_order = sorted([ARABIC, HEBREW], key=element.text_content().index)
        first, second = element.evaluate(where, in_order)
        assert first < second


@pytest.mark.parametrize("kind", KINDS)
def test_on_a_phone_the_verdict_and_every_figure_are_in_view_and_axe_finds_nothing(
    visit, tmp_path, kind
):
    page = visit(saved(kind, tmp_path), viewport=PHONE, has_touch=True)
    verdict = page.locator(".verdict").bounding_box()
    assert verdict["y"] + verdict["height"] <= PHONE["height"]
    contact = page.locator("#campaigns a").first
    contact.tap()
    assert chosen(page) == contact.text_content()
    assert 0 <= page.locator("#chosen").bounding_box()["y"] < PHONE["height"]
    assert page.locator("#discs .marked.chosen").count() == 1
    page.fill("#search", "1" if kind == "pooled" else "RepAdams")  # A list, and an open panel.
    wide = "all => all.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.innerText)"
    assert page.eval_on_selector_all("html, .scroll, #panel ul", wide) == []
    assert accessibility_faults(page) == []
