"""A page is saved once its content has arrived, and requests or timers that never end do not hold it up."""

import asyncio
from contextlib import ExitStack

import pytest
from aiohttp import web

import crawler
from crawler.fetch.browser.readiness_limits import ReadinessLimits
from tests.support.crawls import Result, crawl, settings
from tests.support.readiness import LONG_TIMER_MS, use_readiness_limits, use_short_readiness_limits
from tests.support.server import NEVER, Site, in_turn, js, links, png, reply, script, site_of_cases, text

pytestmark = pytest.mark.browser

LOAD = "fetch('data').then(r => r.text()).then(say)"
DATA = text("arrived")
STRICT_CSP = {"Content_Security_Policy": "default-src 'self'; require-trusted-types-for 'script'"}


async def events(request):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    await response.write(b"data: hello\n\n")
    await asyncio.sleep(1.2)
    await response.write(b"event: news\ndata: arrived\n\n")
    await asyncio.sleep(600)


async def answering_socket(request):
    await (peer := web.WebSocketResponse()).prepare(request)
    async for _ in peer:
        await asyncio.sleep(0.9)
        await peer.send_str("arrived")
    return peer


async def trickle(request):
    response = web.StreamResponse(headers={"Content-Type": "text/plain", "Cache-Control": "no-store"})
    await response.prepare(request)
    for piece in (b"arr", b"iv", b"ed"):
        await response.write(piece)
        await asyncio.sleep(0.4)
    return response


# The slowest cases come first, so that their waits overlap with the other cases.
CASES = {
    "slow-api-behind-a-spinner": {"": script(LOAD, "<p id=out>Loading…"), "data": text("arrived", after=7)},
    "long-poll": {"": script(f"fetch('poll'); {LOAD}"), "poll": NEVER, "data": DATA},
    "hung-image": {"": script(LOAD, "<img src=i><p id=out>"), "i": NEVER, "data": DATA},
    "hung-frame": {"": script(LOAD, "<iframe src=in></iframe><p id=out>"), "in": NEVER, "data": DATA},
    "heartbeat": {"": script(f"setInterval(() => fetch('beat?t=' + Date.now()), 30); {LOAD}"),
                  "beat": text("", after=0.05), "data": DATA},
    "timer-chain": {"": script(f"setTimeout(() => setTimeout(() => {LOAD}, 2800), 2700)"), "data": DATA},
    "string-timer": {"": script("setTimeout(\"say('arr' + 'ived')\", 600)")},
    "xhr-chain": {
        "": script("""const get = (url, then) => { const x = new XMLHttpRequest(); x.open('GET', url);
            x.onload = () => then(x.responseText); x.send() }; get('a', b => get(b, c => get(c, say)))"""),
        "a": text("b", after=0.3), "b": text("data", after=0.3), "data": DATA,
    },
    "short-poll": {
        "": script("const i = setInterval(async () => { const t = await (await fetch('job')).text();"
                   "if (t) { say(t); clearInterval(i) } }, 400)"),
        "job": in_turn(text(""), text(""), text(""), text(""), DATA),
    },
    "late-script": {
        "": script("setTimeout(() => document.head.append(Object.assign(document.createElement('script'), {src: 's'})))"),
        "s": js("say('arrived')", after=0.7),
    },
    "import-chain": {
        "": script("import('./a.js').then(m => m.default).then(m => say(m.word))"),
        "a.js": js("export default import('./b.js')", after=0.3), "b.js": js("export const word = 'arrived'", after=0.3),
    },
    "worker": {
        "": script("const w = new Worker('w.js'); w.onmessage = e => say(e.data); w.postMessage(1)"),
        "w.js": js("onmessage = () => setTimeout(() => postMessage('arrived'), 800)"),
    },
    "named-event": {"": script("new EventSource('s').addEventListener('news', e => say(e.data))"), "s": events},
    "socket": {
        "": script("const s = new WebSocket('s'); s.onopen = () => s.send('hi'); s.onmessage = e => say(e.data)"),
        "s": answering_socket,
    },
    "streamed-body": {"": script(LOAD), "data": trickle},
    "message-channel": {"": script("""const c = new MessageChannel(), end = Date.now() + 120;
        c.port1.onmessage = () => Date.now() < end ? c.port2.postMessage(0) : say('arrived'); c.port2.postMessage(0)""")},
    "long-queue-of-tasks": {"": script("""const c = new MessageChannel(), end = Date.now() + 1200; onload = () => c.port2.postMessage(0);
        c.port1.onmessage = () => { const t = Date.now(); while (Date.now() - t < 4); t < end ? c.port2.postMessage(0) : say('arrived') }""")},
    "animation-frames": {"": script("let n = 0; (function f() { ++n < 40 ? requestAnimationFrame(f) : say('arrived') })()")},
    "css-animation": {"": script("out.onanimationend = () => say('arrived')",
                            "<style>@keyframes in {from {opacity: 0}} p {animation: in 1s}</style><p id=out>waiting")},
    "indexed-db": {"": script("""const r = indexedDB.open('d'); r.onupgradeneeded = () => r.result.createObjectStore('s');
        r.onsuccess = () => r.result.transaction('s').objectStore('s').count().onsuccess = () => say('arrived')""")},
    "after-load": {"": script(f"onload = () => {LOAD}", "<img src=i><p id=out>"), "i": png(after=1), "data": DATA},
    "late-redirect": {"": script("setTimeout(() => location = 'to', 900)"), "to": script(LOAD), "data": DATA},
    "slow-refresh": {"": '<meta http-equiv=refresh content="2;url=to">wait', "to": "arrived"},
    "refresh-header": {"": reply("wait", Refresh="0; url=to"), "to": "arrived"},
    "reload-once": {"": script("if (sessionStorage.seen) say('arrived'); else { sessionStorage.seen = 1; location.reload() }")},
    "strict-csp": {"": reply("<p id=out></p><script src=s></script>", **STRICT_CSP), "data": DATA,
                   "s": js("setTimeout(() => fetch('data').then(r => r.text()).then(t => out.textContent = t), 500)")},
    "broken-builtins": {"": script("""const later = setTimeout, get = fetch;
        for (const name of ['Map', 'WeakMap', 'Promise', 'MutationObserver', 'CustomEvent', 'Reflect', 'JSON', 'Error',
            'setTimeout', 'requestAnimationFrame']) window[name] = null;
        Array.prototype.push = Array.prototype.map = Function.prototype.apply = Function.prototype.call = null;
        Array.prototype[Symbol.iterator] = null; Object.prototype.toJSON = () => 1;
        later(() => get('data').then(r => r.text()).then(say), 600)"""), "data": DATA},
    "unchanged-behaviour": {"": script("""const native = [setTimeout, fetch, WebSocket].every(f => /native code/.test(f));
        class Mine extends Worker {}; const clean = !('tracker' in window) && setTimeout.name == 'setTimeout';
        clearTimeout(setTimeout(() => say('wrong'), 50));
        setTimeout(function (a, b) { if (native && clean && this === window && WebSocket.OPEN) say(a + b) }, 20, 'arr', 'ived')""")},
    "scroll-handler": {"": script("""let t; addEventListener('scroll', () => { clearTimeout(t); t = setTimeout(() => {
            if (Math.abs(out.getBoundingClientRect().top - 400) < 420) say('arrived') }, 80) })""",
        '<div style="height:3000px"></div><p id=out>waiting</p><div style="height:3000px"></div>')},
    "inner-scroller": {"": script("new IntersectionObserver(([e]) => e.isIntersecting && say('arrived')).observe(out)",
        '<div style="height:200px;overflow:auto"><div style="height:2000px"></div><p id=out>waiting</p></div>')},
    "reloads-for-ever": {"": script("say('arrived'); setTimeout(() => location.reload(), 300)")},
    "scroll-attribute": {"": script("", """<div style="height:99px;overflow:auto" onscroll="say('arrived')"><p id=out style="height:999px"></div>""")},
    "service-worker": {"": script(f"navigator.serviceWorker.register('w.js'); {LOAD}"), "w.js": js(""), "data": DATA},
    "dialogs-and-windows": {"": script(f"alert(1); open('ad'); a.click(); onbeforeunload = () => 1; {LOAD}",
                                       "<a id=a href=ad target=_blank></a><p id=out>"), "ad": "ad", "data": DATA},
    "starts-a-download": {"": script("say('arrived'); location = 'file'"), "file": reply("x", "application/zip")},
}  # fmt: skip


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """All cases are crawled together, with the default time limits."""
    with site_of_cases(CASES) as site:
        yield crawl(site, tmp_path_factory.mktemp("ready"), politeness={"per_host": 6}, browser={"tabs": 6})


@pytest.mark.parametrize("name", CASES)
def test_the_content_is_there(result, name):
    assert "arrived" in result.html(f"/{name}/")


def test_only_abandoned_requests_are_warned_of(result):
    warned = {path: page.warnings for path, page in result.pages.items() if page.warnings}
    assert set(warned) == {"/long-poll/", "/hung-image/", "/hung-frame/"}
    assert warned["/long-poll/"][0].startswith("not waited for") and warned["/long-poll/"][0].endswith("/poll")


def test_a_heartbeat_that_is_answered_slowly_is_no_warning(serve, tmp_path):
    page = script("setInterval(() => fetch('/beat?t=' + Date.now()), 100)", "<h1>Tea</h1>")
    site = serve({"/": page, "/beat": text("", after=1.4)})
    assert crawl(site, tmp_path).pages["/"].warnings == []


@pytest.mark.parametrize(
    ("code", "answers"),
    [
        pytest.param("setInterval(() => fetch('/api?t=' + Date.now()), 300)", [NEVER], id="never-answered"),
        pytest.param("setInterval(() => fetch('/api?t=' + Date.now()), 300)", [events], id="body-never-ends"),
        pytest.param(
            "(function poll() { fetch('/api').then(poll) })()", [DATA, DATA, DATA, NEVER], id="last-poll-hangs"
        ),
        # These ids are long enough to be taken for timestamps, so the three requests look like one that repeats.
        pytest.param(
            "for (const n of [1, 2, 3]) fetch('/api?id=900000000000' + n)", [DATA, DATA, NEVER], id="long-ids"
        ),
    ],
)
def test_a_repeated_request_that_hangs_is_a_warning(serve, tmp_path, short_readiness_limits, code, answers):
    site = serve({"/": script(code, "<h1>Tea</h1>"), "/api": in_turn(*answers)})
    warnings = crawl(site, tmp_path).pages["/"].warnings
    assert any(warning.startswith("not waited for (it did not end)") and "/api" in warning for warning in warnings)


ENDLESS_SCRIPTS = {
    "long-poll": "fetch('/poll?t=' + Date.now())",
    "clock": "setInterval(() => clock.textContent = new Date().toISOString(), 250)",
    "heartbeat": "setInterval(() => fetch('/beat'), 500)",
    "event-stream": "new EventSource('/poll')",
}
# This keeps the page busy until the time `end`, so that an idle callback gets no turn.
BUSY = """var end = Infinity; const line = new MessageChannel(); line.port2.postMessage(0);
    line.port1.onmessage = () => { const t = performance.now(); while (performance.now() - t < 3); if (t < end) line.port2.postMessage(0) }"""
POLL = "var ready; (function poll() { ready ? say('arrived') : setTimeout(poll, 400) })()"
# The first script of each pair never ends on two pages. On a third, the second script is added, and brings content.
SIMILAR_SCRIPTS = {
    "socket": ("const s = new WebSocket('/s'); s.onmessage = e => say(e.data)", "s.onopen = () => s.send(1)"),
    "api": (
        "const ask = body => fetch('/api', {method: 'POST', body}).then(r => r.text()); ask('poll')",
        "ask('data').then(say)",
    ),
    "timer": ("setInterval(() => 0, 1000)", "setTimeout(() => say('arrived'), 1000)"),
    "idle-callback": (f"{BUSY}; requestIdleCallback(() => say('arrived'))", "end = performance.now() + 700"),
    "scheduler": ("var left = Infinity; (function f() { --left ? requestAnimationFrame(f) : say('arrived') })()", "left = 7"),
    "still-loading": (POLL, "say('Loading…'); ready = true"),
}  # fmt: skip


def crawl_sites(files_by_name, folder):
    """Crawls several sites at once, each one page at a time. Returns a result for each site, by name."""
    with ExitStack() as stack, use_short_readiness_limits():
        sites = {name: stack.enter_context(Site(files)) for name, files in files_by_name.items()}
        seeds = [site.url for site in sites.values()]
        config = settings(next(iter(sites.values())), seeds=seeds, politeness={"per_host": 1}, browser={"tabs": 3})
        crawler.crawl(config, folder)
    return {name: Result(folder, site.origin) for name, site in sites.items()}


def endless_site_files(endless_script, timer_ms=LONG_TIMER_MS):
    # This timer is too long to be waited for, so its text is saved only if something else held the page.
    page = script(f"{endless_script}; setTimeout(() => say('held'), {timer_ms})", "Tea<p id=out></p><p id=clock>")
    return {"/": links("/a", "/b", "/c"), "*": page, "/poll": NEVER, "/beat": text("ok")}


@pytest.fixture(scope="module")
def endless_results(tmp_path_factory):
    sites = {name: endless_site_files(endless) for name, endless in ENDLESS_SCRIPTS.items()}
    return crawl_sites(sites, tmp_path_factory.mktemp("endless"))


def test_no_page_waits_for_an_endless_loop_of_frames(tmp_path):
    # The crawler runs frames early, which also moves the page's timers forward. So the timer is much longer than
    # `max_timer_delay`, or a slow machine would reach it. It is shorter than the timeout, so it fires if the loop is waited for.
    limits = ReadinessLimits(max_timer_delay=0.5, no_progress_timeout=20)
    loop = "(function f() { clock.style.opacity = Math.random(); requestAnimationFrame(f) })()"
    with Site(endless_site_files(loop, timer_ms=15000)) as site, use_readiness_limits(limits):
        result = crawl(site, tmp_path, politeness={"per_host": 1})
    for path in ("/a", "/b", "/c"):
        assert ">held<" not in result.html(path)
        assert result.pages[path].warnings == []


@pytest.mark.parametrize("name", ENDLESS_SCRIPTS)
def test_only_the_first_two_pages_wait_for_what_never_ends(endless_results, name):
    assert [">held<" in endless_results[name].html(path) for path in ("/a", "/b", "/c")] == [True, True, False]


@pytest.mark.parametrize("name", ["clock", "heartbeat"])
def test_skipping_a_timer_that_has_shown_its_purpose_is_no_warning(endless_results, name):
    assert endless_results[name].pages["/c"].warnings == []


@pytest.fixture(scope="module")
def similar_results(tmp_path_factory):
    async def api(request):
        handler = NEVER if await request.text() == "poll" else text("arrived", after=0.8)
        return await handler(request)

    def files(endless, useful):
        return {
            "/": script(endless, f"<p id=out></p>{links('/a')}"),
            "/a": script(endless, f"<p id=out></p>{links('/b')}"),
            "/b": script(f"{endless}; {useful}"),
            "/s": answering_socket,
            "/api": api,
        }

    sites = {name: files(*scripts) for name, scripts in SIMILAR_SCRIPTS.items()}
    sites["silent-poll"] = files(POLL, "say('Not yet'); ready = true")
    return crawl_sites(sites, tmp_path_factory.mktemp("similar"))


@pytest.mark.parametrize("name", SIMILAR_SCRIPTS)
def test_what_is_learnt_on_two_pages_costs_no_content_on_the_next(similar_results, name):
    assert "arrived" in similar_results[name].html("/b")


def test_a_wait_that_was_cut_and_might_have_mattered_is_a_warning(similar_results):
    assert similar_results["idle-callback"].pages["/"].warnings == ["the page was too busy to run all of its timers"]
    assert similar_results["silent-poll"].pages["/b"].warnings[0].startswith("not waited for (it did not end on other")


def test_a_required_field_is_waited_for_past_the_no_progress_timeout(serve, tmp_path, short_readiness_limits):
    site = serve({"/": script(LOAD, "<h1>Tea</h1><p id=out></p>"), "/data": text("42", after=3.2)})
    rules = [{"name": "r", "fields": {"n": {"css": "#out", "type": "int", "required": True}}}]
    result = crawl(site, tmp_path, rules=rules)
    assert (result.fields("n"), result.pages["/"].warnings) == ([42], [])


def test_a_required_field_that_never_comes_is_a_warning(serve, tmp_path):
    rules = [{"name": "r", "fields": {"n": {"css": ".price", "required": True}}}]
    result = crawl(serve({"/": "<h1>Tea</h1>"}), tmp_path, rules=rules, browser={"timeout": 2})
    assert result.fields("n") == [None]
    assert result.pages["/"].warnings == ["r.n: required, but missing (no match)"]


def test_a_hung_script_from_another_host_is_blocked_and_the_page_is_saved(serve, tmp_path, short_readiness_limits):
    other = serve({"/lib.js": NEVER})
    site = serve({"*": f'<script src="{other.url}lib.js"></script><p>arrived {links("/b")}'})
    result = crawl(site, tmp_path, browser={"timeout": 4})
    assert "arrived" in result.html("/") and "arrived" in result.html("/b")
    assert "its host does not answer" in result.pages["/b"].warnings[0]


def test_a_page_is_retried_when_its_data_gets_a_temporary_error(serve, tmp_path, short_backoff):
    site = serve({"/": script(LOAD), "/data": in_turn(text("busy", status=503), DATA)})
    assert "arrived" in crawl(site, tmp_path).html("/")


def test_a_visit_sees_no_state_from_the_previous_page(serve, tmp_path):
    page = script("""say(`[${sessionStorage.x}|${window.name}|${window.y}]`); sessionStorage.x = window.name = window.y = 1""",
                  f"<p id=out></p>{links('/a', '/#/one', '/#/two')}")  # fmt: skip
    result = crawl(serve({"*": page}), tmp_path, politeness={"per_host": 1})
    assert result.saved == {"/", "/a", "/#/one", "/#/two"}
    assert all("[undefined||undefined]" in result.html(path) for path in result.saved)
