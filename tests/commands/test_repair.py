"""`crawler repair`."""

import pytest

from crawler.rules.repair.findings import PagePair
from crawler.rules.repair.target_repair import repair_targets
from tests.support.crawls import Result, run_cli
from tests.support.pages import view

TEAS = [
    {"id": n, "name": f"龙井 Tea no. {n}", "price": 20 + 7 * n, "sku": f"T-{n}00", "notes": [f"mild {n}", f"sweet {n}"]}
    for n in range(1, 13)
]
CONFIG = """\
# The tea shop
seeds: [URL]
render: http
politeness: {delay: 0}
rules:
  - name: list
    match: [/, /page*]
    each: .card  # one tile
    follow:
      - {css: a.next, pagination: true}
    fields:
      name: .name
      price:
        css: .price  # what a buyer pays
        type: price
    detail:
      fields:
        sku: .sku
        notes: {css: .note, all: true}
        maker: {css: .maker, fields: {who: .who, where: .where}}
"""


def shop(teas, tile, detail, next_link, around="{}"):
    files = {f"/tea/{tea['id']}": detail(tea) for tea in teas}
    for number, path in enumerate(["/", "/page2", "/page3"]):
        tiles = "".join(map(tile, teas[4 * number : 4 * number + 4]))
        pager = "<a href=/>1</a><a href=/page2>2</a><a href=/page3>3</a>"
        if number < 2:
            pager += next_link.format(f"/page{number + 2}")
        files[path] = f"{around.format(tiles)}<nav>{pager}</nav>"
    return files


def old_shop():
    return shop(
        TEAS,
        "<div class=card><a class=name href=/tea/{id}>{name}</a><b class=price>¥{price}</b></div>".format_map,
        (
            "<h1>{name}</h1><i class=sku>{sku}</i><p class=note>{notes[0]}<p class=note>{notes[1]}</p>"
            "<div class=maker><b class=who>Farm {id}</b><b class=where>Hill {id}</b></div>"
        ).format_map,
        "<a class=next href={}>Next</a>",
    )


def new_shop(teas, sku="<dt>Item no.<dd>{sku}"):
    return shop(
        teas,
        lambda tea: (
            "<li><h2><a href=/tea/{id}>{name}</a></h2><p>".format_map(tea)
            + (f"<s>¥{tea['was']}</s>" if "was" in tea else "")
            + f"<strong>¥{tea['price']}.00</strong></li>"
        ),
        (
            "<h1>{name}</h1><dl><dt>Stock<dd>5" + sku + "</dl><ol><li>{notes[0]}<li>{notes[1]}</ol>"
            "<address><em>Hill {id}</em><cite>Farm {id}</cite></address><ul><li>Help</ul>"
        ).format_map,
        "<a href={}>Next</a>",
        f"<aside><ul><li><a href=/tea/1>{TEAS[0]['name']}</a></ul></aside><main><ul>{{}}</ul></main>",
    )


@pytest.fixture
def redesign(serve, tmp_path):
    """Crawls a site before and after a change. Returns the result of the refresh."""

    def run(before, after, config=CONFIG):
        site = serve(before)
        (tmp_path / "tea.yaml").write_text(config.replace("URL", site.url), encoding="utf-8")
        run_cli("run", tmp_path / "tea.yaml", "--out", tmp_path / "out")
        site.files = after
        refresh = run_cli("run", tmp_path / "tea.yaml", "--out", tmp_path / "out", "--refresh")
        site.close()
        return refresh

    return run


def repaired(tmp_path):
    result = run_cli("repair", tmp_path / "out", "-o", tmp_path / "new.yaml")
    run_cli("extract", tmp_path / "out", "-c", tmp_path / "new.yaml")
    return result, (tmp_path / "new.yaml").read_text(encoding="utf-8"), Result(tmp_path / "out", "").records


@pytest.mark.slow
def test_a_new_structure_with_new_prices_and_a_new_order_is_repaired(redesign, tmp_path):
    teas = [tea | {"was": tea["price"], "price": 9 + tea["id"]} if tea["id"] % 4 == 0 else tea for tea in TEAS]
    assert "crawler repair" in redesign(old_shop(), new_shop(teas[2:] + teas[:2])).stderr
    result, text, records = repaired(tmp_path)
    assert result.returncode == 0, result.stdout
    names = ("name", "price", "sku", "notes")
    assert sorted([record[name] for name in names] for record in records) == sorted(
        [tea[name] for name in names] for tea in teas
    )
    assert {"who": "Farm 3", "where": "Hill 3"} in [record["maker"] for record in records]
    assert "9 of 12 values agree, 3 changed" in result.stdout
    assert "sku: {label: Item no.}" in text and "follow[0]" in result.stdout
    assert all(comment in text for comment in ("# The tea shop", "  # one tile", "  # what a buyer pays"))


@pytest.mark.slow
def test_a_value_that_is_gone_keeps_its_selector(redesign, tmp_path):
    redesign(old_shop(), new_shop(TEAS, sku=""))
    result, text, records = repaired(tmp_path)
    assert result.returncode == 1
    assert "old  .sku\n  new  no selector is good enough" in result.stdout
    assert "sku: .sku" in text and len(records) == 12


PRODUCT = "seeds: [URL]\nrender: http\npoliteness: {delay: 0}\nrules:\n- name: tea\n  match: /tea/*\n"


def products(page):
    files = {f"/tea/{tea['id']}": page.format_map(tea) for tea in TEAS[:4]}
    return files | {"/": "".join(f"<a href={path}>more</a>" for path in files)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "before", "after", "expected"),
    [
        # Every price has really changed, and the old one is still shown.
        ("fields: {a: {css: .p, type: int}}", "<b class=p>{price}", "<i class=w>{price}</i><b class=p>{id}", None),
        ("fields: {a: {css: .p, type: int}}", "<b class=p>{price}", "<del>{price}</del><b>{id}", None),
        ("fields: {a: 'p:nth-child(1)'}", "<p>{sku}", "<p>{name}<p class=sku>{sku}", "fields: {a: .sku}"),
        ("fields: {a: .s}", "<p class=s>{sku}", "<p>货号：{sku}", "fields: {a: {label: 货号}}"),
        (
            "fields: {a: {css: img, attr: data-src}}",
            "<img data-src=/{id}.png>",
            "<img class=photo data-lazy=/{id}.png>",
            "fields: {a: {css: .photo, attr: data-lazy}}",
        ),
        (
            "when: .item\n  fields: {a: {css: .specs, pairs: true}}",
            "<h1 class=item>{name}</h1><table class=specs><tr><th>SKU<td>{sku}</table>",
            "<h1>{name}</h1><dl id=facts><dt>SKU<dd>{sku}</dl>",
            "when: h1\n  fields: {a: {css: '#facts', pairs: true}}",
        ),
    ],
)
def test_kinds_of_change(redesign, tmp_path, rule, before, after, expected):
    redesign(products(before), products(after), f"{PRODUCT}  {rule}\n")
    assert repaired(tmp_path)[1].endswith(f"  {expected or rule}\n")


@pytest.mark.slow
def test_a_carried_field_and_a_table_with_a_renamed_column(redesign, tmp_path):
    def site(table, column, tag):
        row = "<tr><td><a href=/tea/{id}>{name}</a><td><span class=" + tag + ">{sku}</span>"
        rows = "".join(map(row.format_map, TEAS[:4]))
        return products("<h1>{name}") | {"/": f"<table class={table}><tr><th>Name<th>{column}{rows}</table>"}

    config = PRODUCT + (
        "  fields: {title: h1}\n- name: list\n  match: /\n  follow: {css: .teas a, carry: {code: .sku}}\n"
        "  each: {css: .teas, table: true}\n  fields: {sku: {json: SKU}}\n"
    )
    redesign(site("teas", "SKU", "sku"), site("goods", "货号", "code"), config)
    result, _, records = repaired(tmp_path)
    assert result.returncode == 0, result.stdout
    for name in ("sku", "code"):
        assert sorted(record[name] for record in records if name in record) == ["T-100", "T-200", "T-300", "T-400"]


def test_the_targets_of_actions_are_repaired_only_if_they_are_certain():
    actions = [{"click_until_gone": ".next", "do": [{"click": ".icon"}]}]
    before, after = (
        view(html, rules=[{"name": "r", "actions": actions}])
        for html in (
            "<nav><button>1</button><button class=next>Next</button><i class=icon></i></nav>",
            "<nav><button class=key>1</button><button class='key forward'>Next</button><i></i></nav>",
        )
    )
    (rule,) = before.config.rules
    findings = repair_targets(rule, lambda: iter([PagePair(rule, [before], [after])]), [])
    assert [(found.path, found.new) for found in findings] == [
        (("actions", 0, "click_until_gone"), {"css": ".forward"}),
        (("actions", 0, "do", 0, "click"), None),
    ]


@pytest.mark.slow
def test_repair_needs_two_crawls_and_leaves_the_archive_alone(serve, tmp_path):
    site = serve({"/": "<h1>A"})
    options = ["--out", tmp_path / "out", "--set", "render=http", "--set", "politeness.delay=0"]
    run_cli("run", site.url, *options)
    assert "has one crawl" in run_cli("repair", tmp_path / "out").stderr
    run_cli("run", site.url, *options, "--refresh")
    assert "the earlier crawls are 1" in run_cli("repair", tmp_path / "out", "--from", "2").stderr
    assert run_cli("repair", tmp_path / "out", "-o", tmp_path / "out" / "catalogue.sqlite").returncode == 2
    assert "No selector" in run_cli("repair", tmp_path / "out", "-o", tmp_path / "new.yaml").stderr
    assert run_cli("check", tmp_path / "new.yaml").returncode == 0


@pytest.mark.slow
def test_a_word_of_the_template_does_not_replace_values_that_differed(redesign, tmp_path):
    def site(tags):
        pages = {f"/tea/{tea['id']}": f"<h1>{tea['name']}</h1><b>Tea</b>{tags.format_map(tea)}" for tea in TEAS}
        return pages | {"/": "".join(f"<a href={path}>tea</a>" for path in pages)}

    config = PRODUCT + "  fields: {name: h1, tags: {css: .tag, all: true}}\n"
    redesign(site("<i class=tag>Tea</i><i class=tag>{sku}</i>"), site(""), config)
    result, text, _ = repaired(tmp_path)
    assert result.returncode == 1 and "no selector is good enough" in result.stdout
    assert "css: .tag" in text
