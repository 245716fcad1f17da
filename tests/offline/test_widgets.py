"""`snapshot.interactive`: tabs, menus, dialogs and carousels work from disk."""

import pytest
from playwright.sync_api import expect

from tests.support.crawls import crawl, exported, in_thread
from tests.support.server import Site, links, png, reply, sound
from tests.support.viewer import running_viewer

pytestmark = pytest.mark.browser

NAVIGATION = """<style>.closed ul, #burger, #phone{display:none} @media (max-width:600px){#burger, .menu-open #phone{display:block}}</style>
<nav><div class=closed><button aria-expanded=false onclick="fetch('/opened?' + this.parentNode.className);
  this.ariaExpanded = !this.parentNode.classList.toggle('closed')">Guide</button><ul><li>Install</ul></div>
<button id=burger aria-label=Menu onclick="document.body.classList.toggle('menu-open')">=</button><p id=phone>Phone links</p></nav>"""
TABS = """<div role=tablist><button role=tab aria-selected=true>About</button><button role=tab>Specs</button></div><div id=panel></div>
<script>const hostile = '<img src=/i.png onerror="alert(1)" onload="window.ran = 1"><a href="javascript:alert(1)">x</a>';
const panels = [() => '<p>A fine kettle</p>', async () => `<p class=weight>${await (await fetch('/specs')).text()}</p>${hostile}
  <button aria-expanded=false onclick="this.nextSibling.hidden = !this.nextSibling.hidden">Notes</button><p hidden>Descale monthly</p>`];
const tabs = [...document.querySelectorAll('[role=tab]')];
async function open(n) { tabs.forEach((tab, i) => tab.ariaSelected = i == n); panel.innerHTML = await panels[n]() }
tabs.forEach((tab, n) => tab.onclick = () => open(n)); open(0)</script>"""
DIALOG = """<button onclick="document.body.insertAdjacentHTML('beforeend', box)">Size guide</button>
<button onclick="fetch('/api/item/1', {method: 'POST'})">Archive it</button><button onclick="fetch('/deleted')">Delete</button>
<script>const box = `<div role=dialog style="position:fixed;inset:0;background:#0008"><p style="background:#fff">Chest 90 cm
  <button aria-label=Close onclick="this.closest('div').remove()">x</button></p></div>`</script>"""
CAROUSEL = """<div class=carousel><div id=track><p class=active>One</p><p>Two</p><p>Three</p></div><button class=next>&gt;</button>
<button class=prev>&lt;</button></div><style>#track p:not(.active){display:none}</style><script>let n = 0;
const go = step => { n = (n + step + 3) % 3; [...track.children].forEach((p, i) => p.className = i == n ? 'active' : '') };
document.querySelector('.next').onclick = () => go(1); document.querySelector('.prev').onclick = () => go(-1)</script>
<ul><li id=item><a href=/>Shop</a><ul id=sub style="display:none"><li><a href=/>Teapots</a></ul></ul>
<script>item.onmouseenter = () => sub.style.display = ''; item.onmouseleave = () => sub.style.display = 'none'</script>"""
SECTIONS = """<div role=tablist><div><div role=tab aria-expanded=false>Shipping</div><p hidden>By boat</p></div>
<div><div role=tab aria-expanded=false>Storage</div><p hidden>Keep dry</p></div></div>
<div><button aria-haspopup=true id=regions>Regions</button><p id=list hidden>Fujian</p></div>
<style>:checked + p{display:block} input + p{display:none}</style>
<section><input type=radio name=t id=pot checked><p>Warm it</p><input type=radio name=t id=cup><p>Rinse it</p>
<div><label for=pot><a href=#pot>Pot</a></label> <label for=cup><a href=#cup>Cup</a></label></div></section>
<script>for (const tab of document.querySelectorAll('[role=tab]'))
  tab.onclick = () => tab.ariaExpanded = !(tab.nextSibling.hidden = !tab.nextSibling.hidden);
for (const link of document.querySelectorAll('label a')) link.onclick = () => (link.parentNode.control.click(), false);
regions.onmouseenter = () => list.hidden = false; regions.onmouseleave = () => list.hidden = true</script>"""
WIDE_SLIDES = """<div class=carousel><div style=overflow:hidden><div id=track style="display:flex;width:1600px">
<p class=active style=width:800px>One</p><p style=width:800px>Two</p></div></div><button class=next>&gt;</button></div>
<script>let n = 0; document.querySelector('.next').onclick = () => { n = 1 - n;
  track.style.transform = `translateX(${-800 * n}px)`; [...track.children].forEach((p, i) => p.className = i == n ? 'active' : '') }</script>"""
PAGES = {"/tabs": TABS, "/dialog": DIALOG + "<audio controls src=/a.wav></audio>", "/carousel": CAROUSEL}
# In the first, a field's name hides a method of its form. In the second, a class makes a button look like an arrow.
ODD_PAGES = {
    "/form": "<form style=cursor:pointer><input name=matches>Find a match</form>",
    "/slides": """<div class=slider><p class=active>One</p><p>Two</p></div>
        <button class=float-right onclick="fetch('/deleted')">Delete</button>""",
}
RULE = {"name": "product", "match": "/tabs", "fields": {"weight": "#panel .weight", "about": "#panel"}}


@pytest.fixture(scope="module")
def site():
    pages = {path: f"{NAVIGATION}<main>{body}</main>" for path, body in PAGES.items()}
    with Site(
        pages
        | {path: f"<main>{body}</main>" for path, body in ODD_PAGES.items()}
        | {
            "/": links(*PAGES, *ODD_PAGES, "/sections"),
            "/sections": f"<main>{SECTIONS}{WIDE_SLIDES}</main>",
            "/specs": reply("Weighs 2 kg"),
            "/i.png": png(),
            "/a.wav": reply(sound(1), "audio/wav"),
            "/opened": reply(""),
        }
    ) as site:
        yield site


@pytest.fixture(scope="module")
def result(site, tmp_path_factory):
    config = {"snapshot": {"interactive": True}, "browser": {"tabs": 1}, "rules": [RULE]}
    return in_thread(lambda: crawl(site, tmp_path_factory.mktemp("widgets"), **config))


def shown(page):
    return " ".join(page.inner_text("main").split())


def test_tabs_that_mount_their_content_work_with_the_controls_inside_them(result, offline):
    page = offline(result.file("/tabs"))
    assert shown(page).endswith("A fine kettle")
    page.click("text=Specs")
    page.click("text=Notes")
    assert shown(page).endswith("Weighs 2 kg x Notes Descale monthly") and "kettle" not in shown(page)
    assert page.get_attribute("text=Specs", "aria-selected") == "true"
    page.wait_for_function("document.querySelector('#panel img').naturalWidth == 80")
    assert page.locator("[onload], [onerror], [onclick], [href^=javascript]").count() == 0
    page.click("text=About")
    assert shown(page).endswith("A fine kettle")


def test_revealed_content_is_in_records_and_text(result):
    assert result.fields("weight") == ["Weighs 2 kg"] and result.fields("about") == ["A fine kettle"]
    (text,) = [row["text"] for row in exported(result.folder, "text") if row["url"].endswith("/tabs")]
    assert text.count("Weighs 2 kg") == text.count("A fine kettle") == 1


def test_a_dialog_opens_and_closes(result, offline):
    page = offline(result.file("/dialog"))
    for close in (lambda: page.click("[aria-label=Close]"), lambda: page.keyboard.press("Escape")):
        page.click("text=Size guide")
        assert page.is_visible("text=Chest 90 cm")
        close()
        assert not page.is_visible("text=Chest 90 cm")


@pytest.mark.parametrize(("title", "text"), [("Shipping", "By boat"), ("Storage", "Keep dry")])
def test_an_accordion_with_the_roles_of_tabs_opens_and_closes(result, offline, title, text):
    page = offline(result.file("/sections"))
    for is_open in (True, False):
        page.click(f"text={title}")
        assert (text in shown(page)) == is_open


def test_a_menu_that_the_pointer_of_a_click_opened_opens_on_hover(result, offline):
    page = offline(result.file("/sections"))
    page.hover("text=Regions")
    assert "Fujian" in shown(page)


def test_a_tab_works_if_its_label_holds_a_link(result, offline):
    page = offline(result.file("/sections"))
    page.click("a:text('Cup')")
    assert "Rinse it" in shown(page) and "Warm it" not in shown(page)


def test_slides_with_a_width_in_pixels_fit_a_phone(result, offline):
    page = offline(result.file("/sections"))
    page.set_viewport_size({"width": 390, "height": 800})
    page.click(".next")
    expect(page.locator("#track p").last).to_be_in_viewport(ratio=0.99)


def test_recording_only_reads(result, site):
    assert not site.hits("/api/item/1") and not site.hits("/deleted")


def test_a_script_error_during_the_recording_does_not_lose_the_page(result):
    assert result.pages["/form"].outcome == "saved" and "Find a match" in result.html("/form")
    assert any("stopped at an error" in warning for warning in result.pages["/form"].warnings)


def test_a_carousel_goes_both_ways_and_a_menu_opens_on_hover(result, offline):
    page = offline(result.file("/carousel"))
    slides = []
    for arrow in (".next", ".next", ".next", ".prev"):
        page.click(arrow)
        slides.append(page.inner_text("#track").strip())
    assert slides == ["Two", "Three", "One", "Three"]
    page.hover("text=Shop")
    assert page.is_visible("text=Teapots")


@pytest.mark.parametrize("path", PAGES)
def test_navigation_is_recorded_once_and_works_on_every_page(result, site, offline, path):
    page = offline(result.file(path))
    page.click("text=Guide")
    assert page.is_visible("text=Install")
    page.set_viewport_size({"width": 390, "height": 800})
    page.click("#burger")
    assert page.is_visible("#phone")
    assert len(site.hits("/opened?closed")) == 1


def test_without_javascript_the_page_is_as_captured(result, browser):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(result.file("/tabs").as_uri())
        assert shown(page).endswith("A fine kettle")
        assert page.locator("script").count() == 1


def test_the_viewer_runs_widgets_and_sound_under_another_origin(result, site, page):
    with running_viewer(result.folder) as origin:
        page.goto(f"{origin}/page?url={site.origin}/dialog")
        snapshot = page.frames[1]
        snapshot.click("text=Size guide")
        assert snapshot.is_visible("text=Chest 90 cm")
        assert snapshot.evaluate("origin") == "null"
        expect(snapshot.locator("audio")).to_have_js_property("duration", 1)


def test_the_summary_names_the_setting_if_it_is_off(result, site, tmp_path):
    plain = in_thread(lambda: crawl(site, tmp_path, seeds=[f"{site.origin}/tabs"]))
    assert any(notice.startswith("1 page has") and "snapshot.interactive" in notice for notice in plain.summary.notices)
    assert not any("snapshot.interactive" in notice for notice in result.summary.notices)
