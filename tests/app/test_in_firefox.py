"""The app in Firefox."""

from tests.app import tables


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
