import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.bundles.running import rows, write_rows
from tests.reports.browsing import HOSTILE


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """Offline. A test fails if a page logs anything, or asks for more than its own file."""
    faults = []
    with browser.new_context(offline=True) as context:
        context.on("console", lambda message: faults.append(message.text))
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
        yield context.new_page()
    assert faults == []


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """Copies a data set, with markup, mathematics and a formula in the names of files, patients and sites."""

    def copy(source):
        folder = shutil.copytree(source, tmp_path_factory.mktemp("hostile") / "data")
        manifest = rows(folder / "manifest.csv")
        patients = sorted({row["patient"] for row in manifest})
        for index, row in enumerate(manifest):
            name = f"{HOSTILE}{index}.dcm"
            (folder / row["image"]).rename(folder / name)
            site = f"{HOSTILE}{patients.index(row['patient']) % 2}"
            row |= {"image": name, "patient": HOSTILE + row["patient"], "site": site}
        write_rows(folder / "manifest.csv", manifest)
        return folder

    return copy
