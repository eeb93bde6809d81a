"""The report and the app in Firefox. They share a file, and so one start of the browser."""

import base64
import io
import unicodedata

import pytest

from tests.app import tables
from tests.browsers import PHONE
from tests.views.kinds import LONG, saved


@pytest.fixture
def report(tmp_path):
    return saved("edge list", tmp_path)


def test_a_person_is_found_followed_and_left_by_keyboard(firefox, report):
    from marionette_driver import Wait
    from marionette_driver.keys import Keys

    def text(selector):
        return firefox.find_element("css selector", selector).text

    firefox.navigate(report.as_uri())
    assert len(firefox.find_elements("css selector", "#discs .marked")) == 3
    firefox.find_element("id", "search").send_keys("soren", Keys.ENTER)
    assert text("#chosen") == "Søren" and firefox.get_active_element().text == "Søren"
    firefox.get_active_element().send_keys(Keys.ARROW_DOWN)
    source = firefox.get_active_element().text
    firefox.get_active_element().send_keys(Keys.ENTER)
    assert text("#chosen") == source != "Søren"
    firefox.go_back()
    Wait(firefox).until(lambda _: text("#chosen") == "Søren")
    firefox.get_active_element().send_keys(Keys.ESCAPE)
    assert text("#panel") == "" and firefox.get_active_element().get_attribute("id") == "search"
    firefox.find_element("css selector", "#discs circle").click()
    assert text("#chosen") == "Lee, Kim"


def test_a_phones_width_holds_the_verdict_and_the_figures(firefox, report):
    # Firefox keeps its window wider than a phone, so a frame stands in.
    frame = '<iframe src="page.html" width={width} height={height}></iframe>'.format(**PHONE)
    (phone := report.with_name("phone.html")).write_text(frame)
    firefox.navigate(phone.as_uri())
    firefox.switch_to_frame(0)
    verdict = firefox.find_element("class name", "verdict").rect
    assert verdict["y"] + verdict["height"] <= PHONE["height"]
    wide = """return [...document.querySelectorAll("html, .scroll")]
        .filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.innerText)"""
    assert firefox.execute_script(wide) == []


def test_the_printed_page_holds_a_persons_ties_and_no_controls(firefox, report):
    from pypdf import PdfReader

    firefox.navigate(report.as_uri())
    firefox.find_element("id", "search").send_keys("lee")
    printed = base64.b64decode(firefox._send_message("WebDriver:Print", {}, key="value"))
    text = "".join("".join(p.extract_text() for p in PdfReader(io.BytesIO(printed)).pages).split())
    text = unicodedata.normalize("NFKC", text)  # Takes ligatures apart.
    assert LONG in text.partition("Isheardby")[2].partition("Influence")[0]
    assert "Download" not in text and "Reset" not in text


def test_a_file_is_chosen_explored_and_planned_on(firefox, app, tmp_path):
    from marionette_driver import Wait
    from marionette_driver.keys import Keys

    def find(selector):
        found = Wait(firefox, 30).until(lambda _: firefox.find_elements("css selector", selector))
        return found[0]

    tables.edges().to_csv(tmp_path / "ties.csv", index=False)
    firefox.navigate(app.address)
    find("#table-file").send_keys(str(tmp_path / "ties.csv"))
    find("#onward").click()
    find(".onward [href='#explore']").click()
    find("#search").send_keys("zoe", Keys.ENTER)
    find("button[data-wish=include]").click()
    find("[aria-pressed=true]")
    find("[data-step=plan]").click()
    assert find("#current .insisted a").text == "Zoë"
    find("#contacts").send_keys(Keys.ARROW_UP)
    find("#current [data-person]:nth-child(2) .strike").click()
    assert find(".chip.exclude bdi").text in tables.NAMES
