"""An offline page shows what the live page showed, with no script and no network."""

import re

import pytest

from tests.support.crawls import crawl, green_pixels, run_cli, shown_text
from tests.support.server import GREEN, Site, css, links, png, redirect, reply, script, site_of_cases

pytestmark = pytest.mark.browser

BOX = '<div class="box" id="out" style="width:80px;height:80px"></div>'
SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="80" height="80">%s</svg>'
)
GREEN_RECT = f'<rect width="80" height="80" fill="{GREEN}"/>'
BLOB = "(await fetch('g.png')).blob().then(URL.createObjectURL)"
OTHER_SITE = Site({"/in": script("setTimeout(() => say('arrived'), 500)"), "/g.png": png()})
OTHER_ORIGIN = OTHER_SITE.url.replace("127.0.0.1", "localhost")


def styled(rules, **files):
    return {"": f"<style>{rules}</style>{BOX}", "g.png": png(), **files}


def run(code, body=BOX, **files):
    return {"": script(f"(async () => {{ {code} }})()", body), "g.png": png(), **files}


TEXT_CASES = {
    "closed-root": run("out.attachShadow({mode: 'closed'}).innerHTML = 'arr<slot></slot>'; out.append('ived')"),
    "declared-closed-root": {"": "<div><template shadowrootmode=closed><p>arrived</p></template></div>"},
    "cross-origin-frame": {"": f'<iframe src="{OTHER_ORIGIN}in"></iframe>'},
    "srcdoc": {"": """<iframe srcdoc="<iframe srcdoc='arrived'></iframe>"></iframe>"""},
    "sandboxed-frame": {"": '<iframe sandbox src="in"></iframe>', "in": "arrived"},
    "written-frame": run("f.contentDocument.write('arr' + 'ived'); f.contentDocument.close()", "<iframe id=f></iframe>"),
    "frameset": {"": reply('<frameset cols="*,*"><frame src=a><frame src=b></frameset>'), "a": "left", "b": "arrived"},
    "object": {"": "<object data=in></object>", "in": "arrived"},
    "select": run("s.value = 'arrived'", "<select id=s><option selected>no<option>arrived</select>"),
    "textarea": run("t.value = '\\n</textarea>arrived'", "<textarea id=t>old</textarea>"),
    "gbk": {"": reply("<p>电脑 arrived".encode("gbk"), "text/html; charset=gb2312")},
    "no-content-type": {"": reply("<html><p>arrived", "")},
    "odd-names": {"": '<p @click="a" :b="c" "q=1 xmlns="z" 1x _url=no 中=文><o:p>arrived</o:p><!-- a--b- --><a<b>'},
    "clobbered-form": {"": "<form><input name=firstChild><input name=localName><input name=getAttribute>arrived</form>"},
    "deep": {"": "<div>" * 400 + "arrived"},
    "defined": run("customElements.define('x-y', class extends HTMLElement {})",
                   "<style>:not(:defined) {display: none}</style><x-y>arrived</x-y><x-z>hidden</x-z>"),
    "noscript": {"": "<noscript>hidden<img src=http://example.invalid/x></noscript>arrived"},
    "xhtml": {"": reply('<html xmlns="http://www.w3.org/1999/xhtml"><body><div/>arrived</body></html>', "application/xhtml+xml")},
    "popover": run("p.showPopover()", "<div popover id=p>arrived</div>"),
}  # fmt: skip

GREEN_BOX_CASES = {
    "edited-rule": run(f"s.sheet.cssRules[0].style.background = '{GREEN}'", f"<style id=s>.box {{color: red}}</style>{BOX}"),
    "edited-link": run(f"onload = () => l.sheet.insertRule('.box {{background: {GREEN}}}')",
                       f"<link id=l rel=stylesheet href=a.css>{BOX}", **{"a.css": css("p {}")}),
    "var-shorthand": run("s.sheet.insertRule('.box {background: var(--c); background-size: 9px}')",
                         f"<style id=s>:root {{--c: {GREEN}}}</style>{BOX}"),
    "adopted-in-root": run(f"""const sheet = new CSSStyleSheet(); out.style.setProperty('--c', '{GREEN}');
        sheet.replaceSync(':host {{background: var(--c); background-size: 9px}}');
        out.attachShadow({{mode: 'closed'}}).adoptedStyleSheets = [sheet]"""),
    "disabled-sheet": run("s.sheet.disabled = true",
                          f"<style>.box {{background: {GREEN}}}</style><style id=s>.box {{background: red}}</style>{BOX}"),
    "webgl": run("const g = k.getContext('webgl'); g.clearColor(0, 200 / 255, 0, 1); g.clear(g.COLOR_BUFFER_BIT)",
                 "<canvas id=k width=80 height=80></canvas>"),
    "styled-canvas": run(f"const c = k.getContext('2d'); c.fillStyle = '{GREEN}'; c.fillRect(0, 0, 9, 9)",
                         "<style>canvas {width: 80px; height: 80px}</style><canvas id=k width=9 height=9></canvas>"),
    "tainted-canvas": run(f"const i = new Image(); i.src = '{OTHER_ORIGIN}g.png'; await i.decode();"
                          "k.getContext('2d').drawImage(i, 0, 0)", "<canvas id=k></canvas>"),
    "picture": {"": "<picture><source srcset='big.png 2x'><img src=none.png></picture>", "big.png": png(160)},
    "blob-image": run(f"i.src = await {BLOB}; i.onload = () => URL.revokeObjectURL(i.src)", "<img id=i>"),
    "blob-background": run(f"out.style.background = `url(${{await {BLOB}}})`"),
    "redirected-image": {"": "<img src=old>", "old": redirect("g.png"), "g.png": png()},
    "image-set": styled(".box {background: image-set('g.png' 1x, 'no.png' 9x)}"),
    "escaped-url": styled(r".box {background: URL( \67 .png )} /* url(no.png) */ p::after {content: 'url(no)'}"),
    "escaped-quotes": styled(r".a-\[\'x\'\]{color:red} .b\'{color:red} .box{background:url('g.png')}"),
    "sheet-before-a-route": run("onload = () => history.replaceState(0, '', 'deep/er')", f"<link rel=stylesheet href=a.css>{BOX}",
                                **{"a.css": css(".box {background: url(g.png)}")}),
    "styles-in-a-made-frame": run(f"""const d = f.contentDocument; d.body.append(out);
        d.head.appendChild(document.createElement('style')).sheet.insertRule('.box {{background: {GREEN}}}')""", f"<iframe id=f></iframe>{BOX}"),
    "mask": styled(f".box {{background: {GREEN}; mask: url(g.png)}}"),
    "variable-url": styled(":root {--picture: url(g.png)} .box {background: var(--picture)}"),
    "layered-import": styled("@import url(a.css) layer(x);", **{"a.css": css(".box {background: url(g.png)}")}),
    "gbk-sheet": {"": '<link rel=stylesheet href=a.css><div class="盒" style="width:80px;height:80px"></div>',
                  "a.css": reply(f'@charset "gbk"; .盒 {{background: {GREEN}}}'.encode("gbk"), "text/css")},
    "by-address": {"": f"<style>a[href$='.x'] {{display: block; width: 80px; height: 80px; background: {GREEN}}}</style>"
                       "<a href='a.x'></a>"},
    "sprite-with-gradient": {"": '<p hidden><svg><use href="s.svg#a"/></svg></p><svg width=80 height=80><use xlink:href="s.svg#a"/></svg>', "s.svg": reply(
        SVG % f'<linearGradient id="g"><stop stop-color="{GREEN}"/></linearGradient>'
        '<symbol id="a" viewBox="0 0 1 1"><rect width="1" height="1" fill="url(#g)"/></symbol>', "image/svg+xml")},
    "svg-object": {"": "<object data=a.svg></object>", "a.svg": reply(SVG % GREEN_RECT, "image/svg+xml")},
    "svg-image": {"": SVG % '<image href="g.png" width="80" height="80"/>', "g.png": png()},
    "script-animation": run(f"out.animate({{backgroundColor: '{GREEN}'}}, {{duration: 300, fill: 'forwards'}})"),
    "custom-state": run("customElements.define('x-y', class extends HTMLElement { constructor() { super();"
                        "this.attachInternals().states.add('on') } })",
                        f"<style>:state(on) .box {{background: {GREEN}}}</style><x-y>{BOX}</x-y>"),
    "counted-scripts": {"": f"<style>.box:nth-child(2) {{background: {GREEN}}}</style><div><script></script>{BOX}</div>"},
    "checked": run("c.checked = true", f"<style>:checked + .box {{background: {GREEN}}}</style><input id=c type=checkbox>{BOX}"),
    "block-in-paragraph": run("p.append(out)", f"<style>p .box {{background: {GREEN}}}</style><p id=p></p>{BOX}"),
    "link-in-link": run("a.append(b)", f"<style>a a .box {{background: {GREEN}}}</style><a id=a></a><a id=b>{BOX}</a>"),
    "block-in-table": run("t.append(out)", f"<style>table .box {{background: {GREEN}}}</style><table id=t></table>{BOX}"),
}  # fmt: skip

HOSTILE = {
    "": script(
        "out.append(Object.assign(document.createElement('style'), {textContent: '</style><script>alert(1)<\\/script>'}));"
        "document.title = '</title><img src=http://example.invalid/t>'; p.value = 'typed-' + 'secret'",
        '<p id=out onclick="alert(1)"></p><a href="javascript:alert(1)" ping="/x">x</a><input id=p type=password>'
        '<meta http-equiv=refresh content="600;url=/"><link rel=preload as=image href=g.png>'
        "<svg><script>1</script></svg><video src=none.mp4 poster=g.png></video>",
    ),
    "g.png": png(),
}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    with OTHER_SITE, site_of_cases(TEXT_CASES | GREEN_BOX_CASES | {"hostile": HOSTILE}) as site:
        yield crawl(site, tmp_path_factory.mktemp("capture"))


@pytest.fixture(scope="module")
def single_files(result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("single")
    assert run_cli("export", result.folder, "site", "--single-file", "-o", folder).returncode == 0
    assert not (folder / "assets").exists()
    return folder


@pytest.fixture(scope="module")
def shared_page(browser):
    """One small page serves all cases, because opening a page takes longer than checking a case."""
    context = browser.new_context(offline=True, viewport={"width": 480, "height": 360})
    yield context.new_page()
    context.close()


@pytest.fixture
def offline(shared_page):
    """Does the same as the `offline` fixture of tests/conftest.py, in the shared page."""
    bad_requests = []

    def on_request(request):
        if request.url.startswith("http"):
            bad_requests.append(request.url)

    def on_request_failed(request):
        bad_requests.append(request.url)

    def open_file(file):
        shared_page.goto(file.resolve().as_uri())
        return shared_page

    shared_page.on("request", on_request)
    shared_page.on("requestfailed", on_request_failed)
    yield open_file
    shared_page.remove_listener("request", on_request)
    shared_page.remove_listener("requestfailed", on_request_failed)
    assert not bad_requests


@pytest.mark.parametrize("name", TEXT_CASES)
def test_the_text_shows(result, single_files, offline, name):
    for folder in (result.folder, single_files):
        text = shown_text(offline(folder / result.pages[f"/{name}/"].snapshot))
        assert "arrived" in text and "hidden" not in text


@pytest.mark.parametrize("name", GREEN_BOX_CASES)
def test_the_green_box_shows(result, single_files, offline, name):
    for folder in (result.folder, single_files):
        assert green_pixels(offline(folder / result.pages[f"/{name}/"].snapshot)) == pytest.approx(6400, rel=0.05)


def test_no_case_gives_a_warning(result):
    assert {path: page.warnings for path, page in result.pages.items() if page.warnings and path != "/hostile/"} == {}


def test_a_hostile_page_is_inert(result, offline):
    page = offline(result.file("/hostile/"))
    assert page.locator("script, [onclick], [ping], [href^=javascript], [http-equiv=refresh]").count() == 0
    assert page.title() == "</title><img src=http://example.invalid/t>"
    assert "typed-secret" not in result.html("/hostile/")
    assert any("video or audio not saved" in warning for warning in result.pages["/hostile/"].warnings)


def test_a_shared_sheet_is_stored_once(serve, tmp_path):
    page = script("""const sheet = new CSSStyleSheet(); sheet.replaceSync('b {color: ' + 'teal}');
        for (const host of document.querySelectorAll('div')) host.attachShadow({mode: 'open'}).adoptedStyleSheets = [sheet]""",
        "<div></div>" * 50 + links("/b"))  # fmt: skip
    crawl(serve({"*": page}), tmp_path)
    files = [path for folder in ("pages", "assets") for path in (tmp_path / folder).rglob("*.*")]
    assert sum(path.read_text(encoding="utf-8").count("teal") for path in files) == 1


def test_device_locale_blocking_and_banner_settings_apply(serve, tmp_path):
    code = (
        "say([innerWidth, navigator.language, Intl.DateTimeFormat().resolvedOptions().timeZone, navigator.userAgent])"
    )
    banner = '<div id=cookie-notice style="position:fixed">We use cookies <button>OK</button></div>'
    site = serve(
        {"/": script(code, f"<meta name=viewport content=width=device-width><p id=out></p><img src=/ads/a>{banner}")}
    )
    browser = {
        "device": "Pixel 7",
        "viewport": "500x700",
        "locale": "zh-CN",
        "timezone": "Asia/Shanghai",
        "block": "*/ads/*",
    }
    result = crawl(site, tmp_path, browser=browser, snapshot={"remove_banners": True})
    assert re.search(r"500,zh-CN,Asia/Shanghai,.*Android.* snapshot-crawler/", result.html("/"))
    assert "cookies" not in result.html("/") and not site.hits("/ads/a") and not result.pages["/"].warnings
