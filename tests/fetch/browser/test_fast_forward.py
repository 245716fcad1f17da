"""Timers run early when a page waits for nothing else, and neither the page nor its server gets another result."""

import re
import time

import pytest
from aiohttp import web

from tests.support.crawls import crawl, run_cli
from tests.support.server import js, links, script, site_of_cases, text

pytestmark = pytest.mark.browser

# A performance mark's time stays real. A page says "early" if much less time than it asked for passed.
SAY_IF_EARLY = "const start = performance.mark('').startTime, done = () => say(performance.mark('').startTime - start < 3400 ? 'early' : 'late');"
EARLY = {
    "timeout": "setTimeout(done, 3900)",
    "interval": "const i = setInterval(() => { clearInterval(i); done() }, 3900)",
    "chain": "setTimeout(() => setTimeout(done, 3900), 3900)",
    "frames": "let n = 0; (function f() { ++n < 235 ? requestAnimationFrame(f) : done() })()",
    "animation": "out.animate({opacity: [0, 1]}, 3900).onfinish = done",
    "beside-endless-frames": "(function f() { requestAnimationFrame(f) })(); setTimeout(done, 3900)",
}  # fmt: skip


def ready_after(seconds):
    """Returns the handlers of a page that starts a job and of the job's result, which is ready only after a while."""
    started = []

    def page(code):
        async def handler(request):
            started.append(time.monotonic())
            return web.Response(text=script(code), content_type="text/html")

        return handler

    async def result(request):
        word = "arrived" if time.monotonic() - started[0] >= seconds else "too soon"
        return web.Response(text=word, content_type="text/html")

    return page, result


def timed_by_server(code):
    page, result = ready_after(1.9)
    return {"": page(code), "job": result}


SAME_RESULT = {
    "order": {"": script("""let s = ''; const add = x => () => say(s += x);
        setTimeout(add('ved'), 1500); setTimeout(() => { add('ar')(); setTimeout(add('r'), 200); setTimeout(add('i'), 200) }, 1000)""")},
    "cancelled-after-moving": {"": script("const t = setTimeout(say, 3000, 'wrong'); setTimeout(() => setTimeout(() => { clearTimeout(t); say('arrived') }, 500), 500)")},
    "checks-the-clock": {"": script("""const a = Date.now(), b = performance.now();
        setTimeout(() => Math.min(Date.now() - a, new Date() - a, performance.now() - b) > 1990 && say('arrived'), 2000)""")},
    "checks-the-clock-after-await": {"": script("""const a = Date.now();
        (async () => { await new Promise(r => setTimeout(r, 2000)); if (Date.now() - a > 1990) say('arrived') })()""")},
    "checks-the-clock-in-a-later-task": {"": script("""const a = Date.now(); onmessage = () => Date.now() - a > 1990 && say('arrived');
        setTimeout(() => postMessage(0), 2000)""")},
    "compares-clocks": {"": script("""setTimeout(() => { const a = performance.now();
        onmessage = e => e.timeStamp >= a && document.timeline.currentTime > a - 2000 && say('arrived'); postMessage(0) }, 3900)""")},
    "animation-with-a-start-time": {"": script("""setTimeout(() => Object.assign(out.animate({opacity: [0, 1]}, 1500),
        {startTime: performance.now(), onfinish: () => say('arrived')}), 3900)""")},
    "long-timer-during-a-chain": {"": script("setTimeout(say, 4500, 'arrived'); setTimeout(() => setTimeout(() => 0, 2500), 2500)")},
    "timer-gives-work-to-endless-frames": {"": script("""let end = Infinity; setTimeout(() => end = Date.now() + 1500, 3000);
        (function f() { Date.now() < end ? requestAnimationFrame(f) : say('arrived') })()""")},
    "fetch-after-frames": timed_by_server("""const end = Date.now() + 2000;
        (function f() { Date.now() < end ? requestAnimationFrame(f) : fetch('job').then(r => r.text()).then(say) })()"""),
    "frames-until-a-time": {"": script("let a; requestAnimationFrame(function f(t) { t - (a ??= t) < 2000 ? requestAnimationFrame(f) : say('arrived') })")},
    "limit-for-a-request": {
        "": script("const c = new AbortController(); setTimeout(() => c.abort(), 3900); fetch('data', c).then(r => r.text()).then(say)"),
        "data": text("arrived", after=0.8),
    },
    "limit-for-a-script": {
        "": script("""onload = () => { setTimeout(() => window.say = () => 0, 3900);
            document.head.append(Object.assign(document.createElement('script'), {src: 's'})) }"""),
        "s": js("say('arrived')", after=0.8),
    },
    "limit-for-a-frame": {
        "": script("const t = setTimeout(() => onmessage = null, 3900); onmessage = e => say(e.data)", "<p id=out></p><iframe src=in></iframe>"),
        "in": script("setTimeout(() => parent.postMessage('arri' + 'ved'), 900)"),
    },
    "limit-for-frames": {"": script("""let n = 0; setTimeout(() => n = -Infinity, 3900);
        (function f() { ++n < 60 ? requestAnimationFrame(f) : say('arrived') })()""")},
    "fetch": timed_by_server("setTimeout(() => fetch('job').then(r => r.text()).then(say), 2000)"),
    "fetch-with-limits": timed_by_server("""setTimeout(() => { const c = new AbortController();
        fetch('job', {signal: AbortSignal.any([c.signal, AbortSignal.timeout(1500)])}).then(r => r.text()).then(say);
        setTimeout(() => c.abort(), 1500) }, 2000)"""),
    "xhr": timed_by_server("""setTimeout(() => { const x = new XMLHttpRequest(); x.open('GET', 'job');
        x.onload = () => say(x.responseText); x.send() }, 2000)"""),
    "second-answer-of-a-poll": {
        "": script("""let n = 0; const poll = () => setTimeout(() => fetch('job').then(r => r.text()).then(t => ++n < 2 ? poll() : say(t)), 2600);
            poll()"""),
        "job": text("arrived"),
    },
    "cancelled-idle-callback": {"": script("let ran; cancelIdleCallback(requestIdleCallback(() => ran = true)); fetch('slow').then(() => ran || say('arrived'))"), "slow": text("", after=0.5)},
    "idle-callback-runs-once": {"": script("let n = 0; requestIdleCallback(d => n += d.timeRemaining() >= 0); fetch('slow').then(() => n == 1 && say('arrived'))"), "slow": text("", after=0.5)},
    "navigation": timed_by_server("setTimeout(() => location = 'job', 2000)"),
}  # fmt: skip


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    cases = SAME_RESULT | {name: {"": script(SAY_IF_EARLY + code)} for name, code in EARLY.items()}
    with site_of_cases(cases) as site:
        yield crawl(site, tmp_path_factory.mktemp("early"), politeness={"per_host": 2}, browser={"tabs": 2})


@pytest.mark.parametrize("name", EARLY)
def test_idle_time_is_skipped(result, name):
    assert ">early<" in result.html(f"/{name}/")
    assert result.pages[f"/{name}/"].warnings == []


@pytest.mark.parametrize("name", SAME_RESULT)
def test_the_result_is_that_of_real_time(result, name):
    assert "arrived" in result.html(f"/{name}/")


def test_the_clock_does_not_go_back_before_a_click(serve, tmp_path):
    page = script("let shownAt; setTimeout(() => shownAt = Date.now(), 3900); out.onclick = () => Date.now() >= shownAt && say('clicked')")  # fmt: skip
    assert ">clicked<" in crawl(serve({"/": page}), tmp_path, actions=[{"click": "#out"}]).html("/")


@pytest.mark.slow
def test_the_clock_gets_at_most_about_a_minute_ahead(serve, tmp_path):
    page = script("out.onclick = () => setTimeout(() => say(Math.round(performance.now() - performance.mark('').startTime)), 3900)")  # fmt: skip
    html = crawl(serve({"/": page}), tmp_path, actions=[{"click": "#out"}] * 19).html("/")
    assert 30_000 < int(re.search(r">(\d+)</p>", html)[1]) < 64_000


def test_explain_and_the_summary_name_what_was_waited_for(serve, tmp_path):
    site = serve({"/": script("fetch('/api/7?key=1').then(r => r.text()).then(say)"), "/api/7": text("x", after=2.5)})
    cause = re.escape(f"a request for {site.origin.removeprefix('http://')}/api/*")
    assert re.search(
        rf"Largest waits.*\n +\d\.\d s on 1 page: {cause}\n", run_cli("run", site.url, "--out", tmp_path).stderr
    )
    assert re.search(rf"waited \d\.\d\d s for {cause}\n", run_cli("explain", tmp_path, site.url).stdout)


def test_explain_tells_a_held_request_from_its_timer(result):
    output = run_cli("explain", result.folder, result.pages["/fetch/"].url).stdout
    assert "for a request to be due, after a timer of 2 s from the page's own script" in output


def test_a_refresh_starts_with_what_the_last_crawl_has_learnt(serve, tmp_path, short_readiness_limits):
    # The timer is too long to be waited for, so its text is saved only if the clock has held the page.
    clock = "setInterval(() => clock.textContent = Date.now(), 250); setTimeout(() => say('held'), 1800)"
    site = serve({"/": links("/a", "/b"), "*": script(clock, "Tea<p id=out></p><p id=clock>")})
    assert ">held<" in crawl(site, tmp_path, politeness={"per_host": 1}).html("/a")
    assert ">held<" not in crawl(site, tmp_path, politeness={"per_host": 1}, refresh=True).html("/a")


def test_requests_that_brought_no_content_on_two_pages_are_not_held_back(serve, tmp_path):
    page = script(f"{SAY_IF_EARLY} setTimeout(() => fetch('/count').then(() => out.title = performance.mark('').startTime - start < 3400), 3900)")  # fmt: skip
    site = serve({"/": page + links("/a", "/b"), "*": page, "/count": text("")})
    result = crawl(site, tmp_path, politeness={"per_host": 1})
    assert ['title="true"' in result.html(path) for path in ("/", "/a", "/b")] == [False, False, True]


def test_a_poll_is_not_waited_for_if_it_is_due_after_the_limit(serve, tmp_path):
    page = script(
        "const poll = () => setTimeout(() => fetch('/news').then(r => r.text()).then(poll), 3000); poll()",
        "Tea<p id=out></p>",
    )
    polls = []

    async def news(request):
        polls.append(request.path)
        return web.Response(text="none")

    crawl(serve({"/": page, "/news": news}), tmp_path)
    assert len(polls) == 2
