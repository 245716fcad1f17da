"""CSS selectors find what `querySelectorAll` finds in a real browser."""

import pytest

from crawler.tree import selectors
from tests.support.pages import capture_of, read

HTML = """<!doctype html><html lang=en-GB><head><title>t</title><link rel=Help href=h></head><body>
<div id=main class="a wide"><h2>One</h2><p class=item>1</p><span class=item>2</span><p class="item b">3<!-- c --></p>
<span class=item></span><p><!-- c --></p><p> </p><h2 lang=ZH-cn>Two</h2>
<ul class=list><li class="a each"><span>x</span><div><span title="it's &quot;so&quot;">y</span></div></li>
<li class="b each" data-k="A-b"><a href=/x.PDF rel="Next nofollow" target=_BLANK>z</a><a>w</a>
<ul><li><span class="md:flex w-1/2">v</span></li></ul></li><li class="c each" data-k="" id=1st><b class=价格>9</b></li></ul></div>
<form method=POST class=each><input type=CHECKBOX checked required><input checked placeholder=p><input type=hidden>
<input readonly value=v placeholder=p><textarea></textarea><button disabled>b</button>
<fieldset disabled><legend><input></legend><legend><input></legend><p><input></p></fieldset>
<select><option selected>a</option><optgroup disabled><option>b</option></optgroup></select></form>
<table><tbody><tr class=each><th>h</th><td>1</td><td @click=go>2</td></tr><tr class=each><td>3</td></tr></tbody></table>
<details open><summary>s</summary></details><div contenteditable><i>e</i></div>
<svg viewBox="0 0 1 1"><linearGradient></linearGradient></svg></body></html>"""
SELECTORS = r"""
* ; P ; html ; :root ; body > * ; #main ; #\31 st ; .item.b ; .Item ; .价格 ; .md\:flex ; .w-1\/2 ; [\@click] ; linearGradient
[viewBox] ; [method=post] ; [METHOD="Post"] ; [type=checkbox] ; [rel~=next] ; [target^=_b] ; [data-k=a-b] ; [data-k=a-b i]
[data-k] ; [data-k=""] ; [data-k^=""] ; [data-k*=""] ; [data-k~=""] ; [data-k|=A] ; [data-k|=""] ; [href$=".pdf"] ; [href$=".pdf" i]
[class~="a wide"] ; [title="it's \"so\""] ; [title*="'"] ; [lang|=zh] ; [type=""] ; :lang(en) ; :lang(zh-CN) ; [ data-k = 'A-b' ]
ul span ; div span ; div div span ; ul > li > span ; #main li a ; li li span ; body .each * ; h2 + p ; h2 ~ span ; p+span~p ; a + a
.item:nth-of-type(2) ; .item:first-of-type ; .item:last-of-type ; :only-of-type ; p:nth-of-type(odd) ; :nth-last-of-type(2)
td:nth-of-type(1) ; td:nth-child(2) ; :nth-child(2n+1) ; :nth-child(-n + 2) ; :nth-child(n+3) ; :nth-child(0) ; :nth-child(3n-1)
:nth-last-child(2) ; :nth-child(EVEN) ; :nth-child(2 of .item) ; :nth-last-child(1 of p, span) ; :first-child ; :last-child ; :only-child
li:not(.a, .b) ; span:not(li span) ; :not(ul > *) ; li:not(:first-child):not(:last-child) ; :not(:not(p)) ; :not(*) ; p:not([class])
:is(h2, p).item ; :is(ul, form) > :where(li, input) ; span:is(div > *, .item) ; li:is(.a, .b):is(.b, .c) ; :is(p, span):nth-of-type(2)
li:has(a) ; li:has(> span) ; li:has(> div span, b) ; h2:has(+ p) ; :has(~ h2) ; li:not(:has(span)) ; :has(ul span) ; li:has(a):has(ul)
:scope > span ; :scope span ; :scope > * > span ; a, :scope > b ; span:not(:scope > *) ; b, a, span ; p /* c */ , h2 ; :empty ; :not(:empty)
:checked ; :disabled ; :enabled ; :required ; :optional ; :read-only ; :read-write ; :placeholder-shown ; :link ; :any-link ; :visited
:open ; :defined ; a:not(:focus)
"""
IN_BROWSER = """selectors => {
  const all = [...document.querySelectorAll('*')];
  return selectors.map(selector => [document, ...document.querySelectorAll('.each')].map(
    scope => [...scope.querySelectorAll(selector)].map(element => all.indexOf(element))));
}"""


def test_selectors_agree_with_the_browser(page):
    table = [selector for line in SELECTORS.strip().splitlines() for selector in line.split(" ; ")]
    page.set_content(HTML)
    root = capture_of(HTML).root
    elements = list(root.iter("*"))
    differences = {}
    for selector, expected in zip(table, page.evaluate(IN_BROWSER, table), strict=True):
        found = [selectors.select(root, selector)]
        for item in selectors.select(root, ".each"):
            found.append([match for match in selectors.select(item, selector) if match is not item])
        numbers = [[elements.index(match) for match in matches] for matches in found]
        if numbers != expected:
            differences[selector] = (numbers, expected)
    assert not differences


@pytest.mark.parametrize(
    ("selector", "values"),
    [
        ("dl b", ["a", "b"]), ("dt", ["a", "b"]), ("dt + dd", ["1", "2"]), (":scope + dd i", ["1", "2"]),
        ("b:contains(a)", ["a", None]), ("b[class!=x]", [None, "b"]),
    ],
)  # fmt: skip
def test_what_a_selector_can_do_in_an_item(selector, values):
    html = "<dl><dt><b class=x>a</b><dd><i>1</i><dt><b>b</b><dd><i>2</i></dl>"
    assert [record.fields["v"] for record in read(html, each="dt", fields={"v": selector}).records] == values


@pytest.mark.parametrize(
    "selector",
    ["", "a,", "a >", "> a", "a > > b", "p[", "[a=1]", "[a=b c]", "a::text", ":hot", ":not()", ":nth-child()",
     ":nth-child(n+)", ":nth-child(+)", "a)", ".", "a:", "//a", "[a]b", "a{}", ":contains(a b)", '[a="\x01"]'],
)  # fmt: skip
def test_a_bad_selector_is_refused(selector):
    with pytest.raises(ValueError, match="bad CSS selector"):
        selectors.css(selector)
