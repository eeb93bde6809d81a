"""Fixtures that open the report or the app in real browsers.

A test skips where its browser is missing, unless NETSWAY_REQUIRE_BROWSER is 1.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

PHONE = {"width": 360, "height": 640}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# On port 0, Firefox picks a free one and names it in the profile. The rest spare it the processes
# and pages that it would prepare for a person.
PREFERENCES = {
    "marionette.port": 0,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.newtab.preload": False,
    "browser.newtabpage.enabled": False,
    "browser.aboutwelcome.enabled": False,
    "browser.startup.page": 0,
    "browser.startup.homepage_override.mstone": "ignore",
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.webextensions.remote": False,
}


def installed(name):
    if (program := shutil.which(name)) is None:
        stop = pytest.fail if os.environ.get("NETSWAY_REQUIRE_BROWSER") == "1" else pytest.skip
        stop(f"there is no {name} on PATH")
    return program


# Playwright keeps an event loop running in this thread, so it must not outlast its module.
@pytest.fixture(scope="module")
def chromium():
    program = installed("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*QUIET, "--disable-gpu"])


@pytest.fixture(scope="module")
def window(chromium):
    """Return the one window that has these keywords of `new_context`. A new one is slow to open."""
    windows = {}

    def having(**options):
        if (key := repr(options)) not in windows:
            windows[key] = chromium.new_context(**options)
            windows[key].new_page()  # The window would close with its last tab.
        windows[key].clear_cookies()
        return windows[key]

    return having


@pytest.fixture
def visit(window):
    """Open a path or an address in a new tab, with the keywords of `new_context`.

    The test fails on anything left in `visit.troubles`: console messages, dialogs, and requests
    for another file or to another server.
    """
    pages, troubles = [], []

    def open_page(where, **options):
        address = where.as_uri() if isinstance(where, Path) else where
        own = address if isinstance(where, Path) else "{}://{}/".format(*urlsplit(address))
        pages.append(page := window(**options).new_page())
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(own) or troubles.append(sent.url))
        page.goto(address)
        return page

    open_page.troubles = troubles
    yield open_page
    for page in pages:
        page.close()
    assert troubles == []


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """Firefox, as a Marionette client. Playwright drives only its own build."""
    program, profile = installed("firefox-esr"), tmp_path_factory.mktemp("firefox")
    from marionette_driver import Wait
    from marionette_driver.marionette import Marionette

    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    named = profile / "MarionetteActivePort"
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = Wait(None, 120).until(lambda _: named.exists() and named.read_text().strip())
            client = Marionette(port=int(port))
            client.start_session()
            yield client
            client.delete_session()
        finally:
            process.terminate()


def accessibility_faults(page):
    """Return what axe-core finds wrong with a Playwright page, by its default rules."""
    from axe_playwright_python.sync_playwright import Axe

    found = Axe().run(page).response["violations"]
    return [f"{rule['id']}: {node['html'][:200]}" for rule in found for node in rule["nodes"]]
