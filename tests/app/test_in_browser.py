"""The app in Chromium. Every test also fails on a console error or a request to anyone else."""

import threading

import pandas as pd
import pytest

from netsway.data.files import read_table
from netsway.runtime.pool import announce
from netsway.workflow.project import recipe
from tests.app import tables
from tests.app.test_settling import LONG
from tests.browsers import PHONE, accessibility_faults

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { bubbles: true, dataTransfer }));
}"""


def drop(page, name, table):
    page.wait_for_selector(".drop")
    page.evaluate(DROP, [name, table.to_csv(index=False)])


def planned(page, which="current"):
    return page.locator(f"#{which} [data-person] a")


def press(page, selector, key="Enter"):
    """Tab to a control, and press a key on it."""
    target = page.locator(selector).first
    target.wait_for()
    for _ in range(80):
        if target.evaluate("element => element === document.activeElement"):
            return page.keyboard.press(key)
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {selector}")


def test_every_screen_fits_a_phone_and_passes_the_checker(app, visit):
    page = visit(app.address, viewport=PHONE)

    def check(selector):
        page.wait_for_selector(selector)
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert accessibility_faults(page) == []

    check(".drop")
    drop(page, "a_very_long_name_" * 5 + ".csv", tables.numbers())
    page.click("#table-more summary")
    check("#table-layout")
    page.click("#onward")
    check(".verdict")
    page.click("text=Explore the network")
    page.fill("#search", "zoe")
    page.press("#search", "Enter")
    page.click("button[data-wish=include]")
    check("[aria-pressed=true]")
    page.click("[data-step=plan]")
    expect(planned(page)).to_have_text(["Zoë"])
    expect(page.locator("#gain")).to_be_in_viewport()
    page.click("#keep")
    page.check("#dated")
    check("#kept")
    page.click("[data-step=take]")
    check("#commands")


def test_the_whole_job_by_keyboard(app, visit, tmp_path):
    page = visit(app.address)
    press(page, "#demo")
    press(page, "#onward")
    press(page, "text=Plan a campaign")
    expect(planned(page)).to_have_count(3)
    before = planned(page).all_text_contents()
    press(page, "#keep")
    press(page, ".strike")
    expect(page.locator("#exclude-people bdi")).to_have_text(before[:1])
    expect(page.locator(".strike").first).to_be_focused()
    press(page, "#contacts", "ArrowUp")
    expect(planned(page)).to_have_count(4)
    press(page, "#include", "J")
    page.keyboard.type("ade\n")
    expect(page.locator("#current .insisted a")).to_have_text("Jade")
    expect(planned(page, "kept")).to_have_text(before)
    left, right = (page.locator(which).bounding_box() for which in ("#current", "#kept"))
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    now = planned(page).all_text_contents()

    page.emulate_media(media="print")
    expect(page.locator(".controls")).to_be_hidden()
    assert all(name.is_visible() for name in page.locator("[data-person] a").all())
    page.emulate_media(media="screen")

    press(page, "text=Take this plan away")
    with page.expect_download() as download:
        press(page, "text=Download contacts.csv")
    assert sorted(read_table(download.value.path())["agent"]) == sorted(now)
    assert before[0] not in now
    press(page, "#close")
    press(page, "#leave")
    expect(page.locator("h1")).to_have_text("netsway is closed")


def test_an_error_stays_beside_its_field_and_nothing_is_lost(app, visit):
    app.upload("table", "ties.csv", tables.edges())
    app.fit()
    page = visit(app.address + "#plan")
    page.fill("#contacts", "3")
    expect(planned(page)).to_have_count(3)
    page.fill("#strength", "150")
    expect(page.locator("#strength-error")).to_contain_text("up to 100")
    expect(page.locator("#strength")).to_have_attribute("aria-invalid", "true")
    page.fill("#strength", "40")
    page.fill("#exclude", "Nobody")
    page.press("#exclude", "Enter")
    expect(page.locator("#exclude-error")).to_contain_text("Nobody is called Nobody")
    expect(page.locator("#exclude")).to_have_value("Nobody")

    name = planned(page).first.text_content()
    planned(page).first.click()
    expect(page.locator("#chosen")).to_have_text(name)
    page.go_back()
    page.go_back()
    expect(page.locator("#strength")).to_have_value("40")
    page.reload()
    expect(planned(page)).to_have_count(3)


def test_a_doubt_and_a_role_are_settled_by_clicking_and_a_fit_is_cancelled(app, visit, monkeypatch):
    def endless(*_):
        while not threading.Event().wait(0.01):
            announce("Round 1: weighing", 1, 4)

    monkeypatch.setattr(recipe, "fit_table", endless)
    page = visit(app.address)
    drop(page, "answers.csv", LONG.assign(score=LONG["opinion"] * 10))
    expect(page.locator("#table-error")).to_be_focused()
    page.get_by_role("button", name="Day first").click()
    expect(page.locator(".summary")).to_contain_text("2024-06-05, with answers from 0 to 2.571")
    page.get_by_label("Role of the column score").select_option("Answer")
    expect(page.locator(".summary")).to_contain_text("to 25.71")
    page.click("#onward")
    expect(page.locator("#bar")).to_have_attribute("value", "0.25")
    expect(page.locator("#stage")).to_have_text("Weighing the ties, round 1")
    page.click("#cancel")
    page.click("text=Back to the files")
    expect(page.get_by_label("Role of the column score")).to_have_value("opinion")


def star_and_chain():
    """Hub leads at first, and Root, whom Hub follows, in the long run."""
    ends = [("Root", "Hub"), *(("Hub", f"Fan {k}") for k in range(6))]
    return pd.DataFrame(ends, columns=["source", "target"]).assign(weight=0.5)


def test_a_name_opens_that_person_though_the_horizon_ranks_them_anew(app, visit):
    app.upload("table", "ties.csv", star_and_chain())
    app.fit()
    page = visit(app.address + "#plan")
    expect(planned(page)).to_have_text(["Root"])
    page.fill("#horizon", "1")
    expect(planned(page)).to_have_text(["Hub"])
    planned(page).click()
    expect(page.locator("#chosen")).to_have_text("Hub")


def test_a_tab_never_acts_on_a_plan_that_another_has_changed(app, visit, session):
    app.upload("table", "ties.csv", tables.edges())
    app.fit()
    page = visit(app.address + "#plan")
    expect(planned(page)).to_have_count(1)
    app.plan(strength="50")
    page.click("#keep")
    expect(page.locator("#trouble")).to_contain_text("another tab")
    expect(page.locator("#strength")).to_have_value("50")
    assert session.findings.kept is None

    page.click("[data-step=take]")
    expect(page.locator("#commands")).to_contain_text("--cap 0.5")
    app.plan(strength="10")
    page.click("text=Download contacts.csv")
    expect(page.locator("#commands")).to_contain_text("--cap 0.1")
    app.plan(strength="30")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#commands")).to_contain_text("--cap 0.3")
    visit.troubles[:] = [text for text in visit.troubles if "409" not in text]


def test_quick_changes_to_a_file_all_count_in_their_order(app, visit, session, monkeypatch):
    app.upload("table", "ties.csv", tables.edges())
    page, both_made, read = visit(app.address), threading.Event(), recipe.read_entry
    monkeypatch.setattr(recipe, "read_entry", lambda *file: both_made.wait(30) and read(*file))
    page.check("#table-reverse")
    page.check("#table-undirected")
    page.click("#onward")
    both_made.set()
    page.wait_for_selector(".verdict")
    assert session.findings.outcome.calls[0].settings == {"reverse": True, "undirected": True}
