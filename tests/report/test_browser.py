import shutil

import pytest

import wavemine as wm
from tests.report.samples import SCRIPT, hostile_comparison, hostile_findings, hostile_review

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on the PATH")


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.mark.parametrize("answer", [hostile_findings, hostile_comparison, hostile_review])
def test_a_report_on_a_phone(answer, browser, tmp_path):
    wm.write_report(answer(), path := tmp_path / "report.html")
    page, requests, complaints = browser.new_page(viewport={"width": 360, "height": 700}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.goto(path.as_uri())
    for summary in page.locator("summary").all():
        summary.click()

    assert requests == [path.as_uri()] and complaints == []
    widths = page.evaluate(
        "Promise.all([...document.images].map(i => i.decode().then(() => i.width)))"
    )
    assert len(widths) == len(wm.figures(answer())) and min(widths) > 280
    assert page.evaluate("document.scripts.length") == 0
    assert SCRIPT in page.inner_text("body")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
