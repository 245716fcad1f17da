"""The offline copy and the viewer in Firefox."""

from urllib.parse import urlencode

import pytest

from tests.support.crawls import crawl
from tests.support.firefox import running_firefox
from tests.support.server import Site, css, links, png, reply
from tests.support.viewer import running_viewer

pytestmark = [pytest.mark.slow, pytest.mark.browser]

FAR = "<div style='height:3000px'></div><h2 id=far>Far</h2><div style='height:3000px'></div>"
SHOWS_FAR = "Math.abs(document.querySelector('#far').getBoundingClientRect().top) < 50"
SHADOW = "<p id=host></p><script>host.attachShadow({mode: 'open'}).innerHTML = '<b>in shadow</b>'</script>"
IS_COMPLETE = """getComputedStyle(document.querySelector('h1')).color == 'rgb(0, 128, 128)'
  && document.querySelector('img').naturalWidth == 80
  && document.querySelector('#host').shadowRoot.textContent == 'in shadow'"""


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with running_firefox(tmp_path_factory.mktemp("firefox")) as browser:
        yield browser


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("茶 #1")
    files = {
        "/": links("/tea/green", "/tea/black", "/outer", "/set"),
        "/tea/green": f"<title>绿茶</title><link rel=stylesheet href=/s.css><h1>Sencha</h1><img src=/i.png>{SHADOW}"
        f"<a id=empty href=''>empty</a> <a id=same href='green#far'>same</a>{FAR}",
        "/tea/black": "<title>红茶</title>",
        "/outer": "<iframe src=/inner></iframe>",
        "/inner": f"<a id=jump href='#far'>jump</a> <a id=out href=/tea/black>out</a>{FAR}",
        "/set": reply("<frameset cols='50%,*'><frame src=/inner><frame src=/inner></frameset>"),
        "/s.css": css("h1 {color: teal}"),
        "/i.png": png(),
    }
    with Site(files) as site:
        result = crawl(site, folder, snapshot={"screenshot": True})
    with running_viewer(folder) as origin:
        yield result, origin, lambda path: f"{origin}/page?{urlencode({'url': site.origin + path})}"


@pytest.mark.parametrize("frame", [0, 1], ids=["offline", "viewer"])
def test_from_the_list_of_pages_to_a_snapshot_and_its_anchors(firefox, served, frame):
    result, origin, _ = served
    firefox.goto(f"{origin}/pages" if frame else (result.folder / "index.html").as_uri())
    firefox.click(".sections li li a")
    firefox.wait_for("document.querySelectorAll('.pages li').length == 2")
    firefox.click("#structure input")
    firefox.type("绿")
    firefox.wait_for("document.querySelector('.pages li:only-child img').naturalWidth")
    firefox.click(".pages div a")
    firefox.wait_for(IS_COMPLETE, frame)
    firefox.click("#empty", frame)
    firefox.click("#same", frame)
    firefox.wait_for(SHOWS_FAR, frame)
    assert firefox.wait_for("[Boolean(document.querySelector('.banner'))]") == [bool(frame)]


@pytest.mark.parametrize("path", ["/outer", "/set"])
def test_links_work_inside_a_frame(firefox, served, path):
    result, _, address_of = served
    for address, frame in ((result.file(path).as_uri(), 1), (address_of(path), 2)):
        firefox.goto(address)
        firefox.click("#jump", frame)
        firefox.wait_for(SHOWS_FAR, frame)
    firefox.click("#out", 2)
    assert firefox.wait_for("document.title.startsWith('红茶')")


def test_a_pasted_url_opens_at_its_anchor(firefox, served):
    result, origin, _ = served
    firefox.goto(f"{origin}/?{urlencode({'q': result.pages['/tea/green'].url + '#far'})}")
    assert firefox.wait_for(SHOWS_FAR, 1)
