"""Virtual lists and grids, and what a page shows only while it is scrolled."""

import pytest

from tests.support.crawls import crawl
from tests.support.readiness import use_short_readiness_limits
from tests.support.server import png, script, site_of_cases

pytestmark = pytest.mark.browser

# Virtual in both directions, with a pinned column and a separate scroll bar. It reuses nodes, and rows 5 to 14 are equal.
GRID = script(
    """const value = (r, c) => r >= 5 && r < 15 ? 'same' : `${r}.${c}`;
    const cells = (role, text) => { const first = Math.max(Math.floor(pane.scrollLeft / 100), 1);
      const columns = [0, 1, 2, 3, 4, 5, 6, 7].filter(c => !c || (c >= first && c < first + 5));
      return columns.map(c => `<div role=${role} style="${c ? `left:${c * 100}px` : 'position:sticky;left:0'}">${text(c)}</div>`).join('') };
    out.innerHTML = '<div role=row></div>'.repeat(10); bar.onscroll = () => pane.scrollTop = bar.scrollTop;
    (pane.onscroll = () => { const first = Math.min(Math.floor(pane.scrollTop / 25), 20);
      names.innerHTML = cells('columnheader', c => `No.${c}`); names.style.left = -pane.scrollLeft + 'px';
      for (let r = first; r < first + 10; r++) { const row = out.children[r % 10];
        row.style.top = r * 25 + 'px'; row.innerHTML = cells('gridcell', c => value(r, c)) } })()""",
    """<style>[role=row], [role=row] div {position:absolute; height:25px; width:100px; top:0} [role=row] {width:800px}</style>
    <div role=grid style="width:400px"><div style="height:25px;position:relative;overflow:clip"><div role=row id=names></div></div>
    <div id=pane style="height:200px;overflow:auto"><div id=out style="height:750px;width:800px;position:relative"></div></div>
    <div id=bar style="height:200px;width:20px;overflow:auto"><div style="height:750px"></div></div></div>""",
)  # fmt: skip


def virtual_list(count, overflow="auto", draw="out.innerHTML = `<ul><div>${rows}</div></ul>`"):
    return script(
        f"""const draw = () => {{ const first = Math.floor(box.scrollTop / 20); let rows = '';
          for (let i = first; i < Math.min(first + 6, {count}); i++) rows += `<li>Row ${{window.tab + i}}</li>`;
          out.style.top = first * 20 + 'px'; {draw} }};
        window.tab = 0; box.addEventListener('scroll', draw); draw(); b.onclick = () => {{ tab = 500; draw() }}""",
        f"""<style>li {{height:20px}} ul {{margin:0}}</style><button id=b>Other</button><div id=box style="height:100px;overflow:{overflow}">
        <div style="height:{count * 20}px;position:relative"><div id=out style="position:absolute"></div></div></div>""",
    )  # fmt: skip


def lazy_images(count, style):
    return "".join(f'<img data-src="i?{i}" style="display:block;flex:none;{style}">' for i in range(count))


LOAD_ON_SCROLL = """const load = () => { for (const i of document.images) { const r = i.getBoundingClientRect();
    if (r.top < innerHeight && r.bottom > 0 && r.left < 800 && r.right > 0) i.src = i.dataset.src } };
    addEventListener('scroll', load, true); load()"""
CASES = {
    "grid": {"": GRID},
    "unscripted-grid": {"": GRID},
    "own-scroll-bar": {"": virtual_list(20, "hidden", "out.innerHTML = rows")},
    "tabs": {"": virtual_list(20)},
    "long": {"": virtual_list(1000)},
    "limited": {"": virtual_list(1000)},
    "fade": {"": script("""(onscroll = () => { for (const s of document.querySelectorAll('section'))
        s.classList.toggle('in', s.offsetTop < scrollY + innerHeight - 120); up.className = scrollY ? 'in' : '' })()""",
        "<style>section, a {opacity:0; transition:opacity .1s} section {height:700px} .in {opacity:1}</style>"
        + "<section>Part</section>" * 4 + '<a id=up style="position:fixed;top:0">Up</a>')},
    "emptied": {"": script("""const all = [...document.querySelectorAll('article')];
        const o = new IntersectionObserver(seen => seen.forEach(e =>
          e.target.innerHTML = e.isIntersecting ? `<li>Row ${all.indexOf(e.target)}</li>` : '')); all.forEach(a => o.observe(a))""",
        '<article style="height:700px"></article>' * 4)},
    "next-article": {"": script("""document.title = 'First'; onscroll = () => { if (scrollY < 500) return;
        history.replaceState(null, '', '/second/'); document.title = 'Second' }""",
        '<p style="height:2000px"><a href=notes>Notes</a>'), "notes": "Notes"},
    "held": {"": script("""const wake = e => e.isTrusted && say('awake');
        for (const type of ['keydown', 'mousemove', 'touchstart']) addEventListener(type, wake)""")},
    "strip": {"": script(LOAD_ON_SCROLL, f'<div style="display:flex;overflow-x:auto;width:800px">{lazy_images(5, "width:500px;height:99px")}</div>'), "i": png()},
    "very-long": {"": script(LOAD_ON_SCROLL, lazy_images(6, "width:50px;height:20px;margin-top:40000px")), "i": png()},
}  # fmt: skip
ROWS = {"each": "li", "fields": {"row": {"regex": r"\d+", "type": "int"}}}
CELLS = {"each": {"css": "[role=grid]", "table": True}, "fields": {f"c{c}": {"json": f"No.{c}"} for c in range(8)}}
RULES = [
    {"name": name, "match": f"/{name}/", **rule}
    for name, rule in {
        "grid": {"actions": {"scroll": "body"}, **CELLS},
        "unscripted-grid": CELLS,
        "own-scroll-bar": {"actions": {"scroll": "text=Row 1"}, **ROWS},
        "tabs": {"actions": [{"scroll": "#box"}, {"click": "#b"}, {"scroll": "#box"}], **ROWS},
        "long": ROWS,
        "limited": {"actions": {"scroll": "body", "max": 2}, **ROWS},
        "emptied": ROWS,
    }.items()
]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    with site_of_cases(CASES) as site, use_short_readiness_limits():
        yield crawl(site, tmp_path_factory.mktemp("scrolling"), rules=RULES)


def records(result, rule):
    return [record for record in result.records if record["_rule"] == rule]


@pytest.mark.parametrize("rule", ["grid", "unscripted-grid"])
def test_a_grid_gives_every_row_with_every_column(result, rule):
    expected = [["same" if 5 <= row < 15 else f"{row}.{column}" for column in range(8)] for row in range(30)]
    assert [[record[f"c{column}"] for column in range(8)] for record in records(result, rule)] == expected
    assert result.pages[f"/{rule}/"].warnings == []


def test_the_offline_grid_starts_at_its_first_row_and_holds_the_last(result, offline):
    page = offline(result.file("/grid/"))
    assert page.evaluate("document.elementFromPoint(150, 45).textContent") == "0.1"
    assert page.get_by_text("29.7").count() == 1


@pytest.mark.parametrize(
    ("rule", "rows"), [("own-scroll-bar", range(20)), ("tabs", [*range(20), *range(500, 520)]), ("emptied", range(4))]
)
def test_each_row_is_extracted_once(result, rule, rows):
    assert [record["row"] for record in records(result, rule)] == list(rows)
    assert result.pages[f"/{rule}/"].warnings == []


@pytest.mark.parametrize(
    ("rule", "advice"), [("long", "add the action scroll: body"), ("limited", "stopped at max (2)")]
)
def test_a_list_that_is_not_read_to_its_end_keeps_its_start_and_warns(result, rule, advice):
    rows = [record["row"] for record in records(result, rule)]
    assert len(rows) > 6 and rows == list(range(len(rows)))
    [warning] = result.pages[f"/{rule}/"].warnings
    assert advice in warning


def test_sections_that_faded_in_stay_visible_but_a_fixed_button_does_not(result, offline):
    page = offline(result.file("/fade/"))
    opacities = page.locator("section, #up").evaluate_all("all => all.map(e => getComputedStyle(e).opacity)")
    assert opacities == ["1", "1", "1", "1", "0"]


def test_the_first_article_keeps_its_title_and_base(result):
    assert result.pages["/next-article/"].title == "First" and "/next-article/notes" in result.saved


def test_scripts_that_wait_for_input_run(result):
    assert ">awake<" in result.html("/held/")


@pytest.mark.parametrize(("case", "count"), [("strip", 5), ("very-long", 6)])
def test_lazy_images_load(result, offline, case, count):
    page = offline(result.file(f"/{case}/"))
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [80] * count
