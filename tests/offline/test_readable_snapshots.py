"""At the defaults: what a reader meets in the offline copy, which has no scripts."""

import io
import re

import pytest
from PIL import Image
from warcio.archiveiterator import ArchiveIterator

from tests.support.crawls import crawl, in_thread, run_cli
from tests.support.server import Site, css, links, png, reply, sound

pytestmark = pytest.mark.browser


SOUND = sound(1)
LONG = '<main style="height:4000px">Article</main>'
VEIL = '<div id=veil style="position:fixed;inset:0;background:rgba(0,0,0,.5)"></div>'
BOX = 'style="position:fixed;inset:30% 20%;background:#fff"'
PAGES = {
    "/consent": f"""{LONG}{VEIL}<div {BOX}>We use cookies. <button onclick="fetch('/accepted')">Accept</button></div>
        <script>document.body.style.cssText = 'overflow:hidden;position:fixed'; document.querySelector('main').inert = true</script>""",
    "/recipe": f"""<header style="position:fixed;top:0;width:100%;height:50px">Cookie recipes <a href=/>Home</a></header>{LONG}""",
    "/dialog": f"""{LONG}{VEIL}<div {BOX}>Join us <span class=close>x</span></div><style>body{{overflow:hidden}}</style>""",
    "/native-dialog": f"{LONG}<dialog id=d>Join us</dialog><script>d.showModal()</script>",
    "/sound": "<audio><source src=/a.wav></audio><audio controls src=/large.wav></audio>",
    "/sound-again": "<audio controls autoplay preload=none src=/a.wav></audio>",
    "/stream": """<video muted autoplay width=200></video><script>const canvas = document.createElement('canvas'),
        video = document.querySelector('video'); video.srcObject = canvas.captureStream();
        setTimeout(() => { const pen = canvas.getContext('2d'); pen.fillStyle = '#00c800'; pen.fillRect(0, 0, 300, 150) }, 50);
        setTimeout(() => {}, 700)</script>""",
    "/screens": """<link rel=stylesheet href=/s.css><p class=logo>Logo</p><img id=a src=/80.png srcset="/160.png 2x">
        <picture><source media="(max-width:500px)" srcset=/40.png><img id=b src=/80.png></picture>""",
    "/nesting": """<style>p>ul+b{color:green} table>tr:nth-child(2){color:red}</style><p id=p>Intro</p><table id=t></table><script>
        const add = (to, tag) => to.appendChild(document.createElement(tag));
        add(p, 'ul'); add(p, 'b'); for (const n of [1, 2]) add(add(t, 'tr'), 'td').id = 'cell' + n</script>""",
    "/carousel": """<div class=carousel><p class=active>One</p><p>Two</p></div><style>p:not(.active){display:none}</style>
        <script>setInterval(() => { const [shown, next] = document.querySelectorAll('p'); shown.className = ''; next.className = 'active';
          shown.parentNode.append(shown) }, 1500)</script>""",
    "/components": """<script>const sheet = new CSSStyleSheet();
        sheet.replaceSync(Array.from({length: 2000}, (_, i) => `.unused-${i}{top:0}`).join('') + '.used{color:green}');
        for (let i = 0; i < 50; i++) { const root = document.body.appendChild(document.createElement('x-tag')).attachShadow({mode: 'open'});
          root.adoptedStyleSheets = [sheet]; root.innerHTML = '<b class=used>tag</b>' }</script>""",
}
FILES = {
    "/a.wav": reply(SOUND, "audio/wav", ETag='"1"'),
    "/large.wav": reply(sound(10), "audio/wav"),
    "/s.css": css(".dark .logo{background:url(dark.png)} .absent{background:url(absent.png)}"),
    **{f"/{size}.png": png(size) for size in (40, 80, 160)},
    "/dark.png": png(20),
}


@pytest.fixture(scope="module")
def site():
    with Site(PAGES | FILES | {"/": links(*PAGES)}) as site:
        yield site


@pytest.fixture(scope="module")
def result(site, tmp_path_factory):
    return in_thread(lambda: crawl(site, tmp_path_factory.mktemp("readable"), limits={"media_bytes": "50 kB"}))


def scrolls(page):
    page.mouse.move(20, 200)
    page.mouse.wheel(0, 500)
    page.wait_for_function("scrollY > 0")
    return True


def test_a_consent_box_is_captured_but_does_not_block_the_offline_page(result, site, offline):
    page = offline(result.file("/consent"))
    assert page.locator("button, #veil, [inert]").count() == 0
    assert scrolls(page)
    assert not site.hits("/accepted")
    assert "We use cookies" in "".join(
        body.decode(errors="replace") for name, body in warc_of(result) if "urn:dom" in name
    )
    assert offline(result.file("/recipe")).is_visible("header")


@pytest.mark.parametrize(("path", "closer"), [("/dialog", ".close"), ("/native-dialog", "[aria-label=Close]")])
def test_an_open_dialog_can_be_closed(result, offline, path, closer):
    page = offline(result.file(path))
    assert page.is_visible("text=Join us")
    page.click(closer)
    assert not page.is_visible("text=Join us") and not page.is_visible("#veil")
    assert scrolls(page)


def warc_of(result):
    path = result.folder.with_name("readable.warc.gz")
    if not path.exists():
        assert run_cli("export", result.folder, "warc", "-o", path).returncode == 0
    with path.open("rb") as file:
        records = (record for record in ArchiveIterator(file) if record.rec_type in ("response", "resource"))
        return [(record.rec_headers["WARC-Target-URI"], record.content_stream().read()) for record in records]


def test_a_sound_is_downloaded_once_and_plays_offline(result, site, page):
    page.goto(result.file("/sound").as_uri())
    page.wait_for_function("document.querySelector('audio[controls]').duration == 1")
    assert len([hit for hit in site.hits("/a.wav") if "Range" not in hit.headers]) == 1
    assert "autoplay" not in result.html("/sound-again")
    assert [body for name, body in warc_of(result) if name.endswith("/a.wav")] == [SOUND]


def test_media_over_the_limit_keeps_its_address_and_warns(result, site):
    (warning,) = result.pages["/sound"].warnings
    assert "limits.media_bytes" in warning and warning.endswith("/large.wav")
    assert f'data-missing="{site.origin}/large.wav"' in result.html("/sound")


def test_a_stream_keeps_a_still_frame_and_warns(result, offline):
    image = Image.open(io.BytesIO(offline(result.file("/stream")).locator("video").screenshot())).convert("RGB")
    red, green, _ = image.getpixel((100, 20))
    assert red < 30 < green
    assert any("it is a stream" in warning for warning in result.pages["/stream"].warnings)


def test_other_screens_get_their_own_images(result, site, browser):
    with browser.new_context(viewport={"width": 390, "height": 800}, device_scale_factor=2, offline=True) as phone:
        page = phone.new_page()
        page.goto(result.file("/screens").as_uri())
        sources = page.evaluate("[a.currentSrc, b.currentSrc]")
    assert [Image.open(source.removeprefix("file://")).width for source in sources] == [160, 40]
    assert [len(site.hits(path)) for path in ("/dark.png", "/absent.png", "/160.png")] == [1, 0, 1]


def test_nesting_that_a_script_built_keeps_its_styles(result, offline):
    colours = "['b', '#cell1', '#cell2'].map(name => getComputedStyle(document.querySelector(name)).color)"
    assert offline(result.file("/nesting")).evaluate(colours) == ["rgb(0, 128, 0)", "rgb(0, 0, 0)", "rgb(255, 0, 0)"]


def test_a_carousel_shows_its_first_slide_and_is_no_growing_content(result, offline):
    assert not result.pages["/carousel"].warnings
    assert offline(result.file("/carousel")).inner_text("body").strip() == "One"


def test_a_single_file_does_not_repeat_a_shared_sheet(result, offline, tmp_path):
    assert run_cli("export", result.folder, "site", "--single-file", "-o", tmp_path / "one").returncode == 0
    file = tmp_path / "one" / result.pages["/components"].snapshot
    assert file.stat().st_size < 30_000
    assert offline(file).locator("b").last.evaluate("b => getComputedStyle(b).color") == "rgb(0, 128, 0)"


def test_a_snapshot_says_where_and_when_it_was_captured(result, site):
    found = dict(re.findall('name="snapshot-(url|date)" content="([^"]*)"', result.html("/recipe")))
    assert found == {"url": f"{site.origin}/recipe", "date": result.pages["/recipe"].fetched_at}
    assert "<script" not in "".join(map(result.html, PAGES))
