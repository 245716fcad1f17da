"""A consent box that slides in is still found after a screenshot has hidden it for a moment."""

import pytest

from crawler.fetch.browser.tab import read_scripts

pytestmark = pytest.mark.browser

PAGE = """<style>@keyframes enter{from{translate:0 100%}}</style><main>Tea</main>
<div id=box style="position:fixed;inset:auto 0 0;height:30vh;animation:enter 99s both">We use cookies. <button>Accept</button></div>"""


def test_the_box_is_back_in_its_place_at_once(page):
    page.set_content(PAGE)
    page.evaluate("globalThis.tracker = {state: {roots: new Map()}}; box.getAnimations()[0].finish()")
    page.evaluate(read_scripts("overlays") + ";0")
    assert page.evaluate("() => { globalThis.undo = overlays.hideConsent(); return box.offsetHeight }") == 0
    assert page.evaluate("undo(); overlays.find().consent.map(element => element.id)") == ["box"]
