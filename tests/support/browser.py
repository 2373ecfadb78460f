"""Chromium with the network off."""

import shutil

import pytest

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def open_page(monkeypatch):
    """A script's error or a request to the network fails the test. `missing` names files that may be gone."""
    program = (
        shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("Chromium is not installed")
    )
    monkeypatch.delenv("TMPDIR")  # Too long for the path of Chromium's socket.
    trouble = []
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        pytest.importorskip("playwright.sync_api").expect.set_options(timeout=30_000)
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)

        def new_page(phone=False, missing=None):
            def note(message):
                if message.type == "error" and not (missing and missing in message.location["url"]):
                    trouble.append(message.text)

            page = browser.new_context(offline=True, **(PHONE if phone else {})).new_page()
            page.on("pageerror", trouble.append)
            page.on("console", note)
            page.on("request", lambda request: request.url.startswith("http") and trouble.append(request.url))
            return page

        yield new_page
        browser.close()
    assert trouble == []
