"""Markdown keeps a page's structure, and the page's text never becomes markup."""

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from tests.text.samples import paragraphs, text_of


def test_markdown_keeps_columns_and_clause_numbers():
    table = "<thead><tr><th>区<th colspan=2>补贴<tbody><tr><td rowspan=2>东城<td>1<td>2<tr><td>3<td>4"
    page = text_of(f"<table>{table}</table><ol start=5><li>five<li>six<li value=9>nine</ol>")
    assert page.markdown.splitlines() == [
        *("| 区 | 补贴 |  |", "| --- | --- | --- |", "| 东城 | 1 | 2 |", "| 东城 | 3 | 4 |"),
        *("", "5. five", "6. six", "9. nine"),
    ]


def test_markdown_keeps_structure_and_text_stays_text():
    texts = [
        "# no heading",
        "1. no list",
        "&lt;script&gt;x()&lt;/script&gt;",
        "[a](javascript:x) *b* `c` &amp;amp;",
        "---",
    ]
    page = (
        f"<main><h1>Top</h1>{paragraphs(texts)}<ol><li>one<ul><li><b>in</b></ul><li>two</ol><pre>a ``` b\n  c</pre>"
        "<table><tr><th>k<th>v<tr><td>a|b<td>2</table><p>Read <a href='/x(1)'>this</a> and <a href='javascript:x()'>that</a> before going on.</main>"
    )
    markdown = text_of(page).markdown
    rendered = LexborHTMLParser(MarkdownIt("commonmark").enable("table").render(markdown))

    def all_of(selector):
        return [node.text() for node in rendered.css(selector)]

    assert all_of("body > p")[:5] == [LexborHTMLParser(f"<p>{text}").body.text() for text in texts]
    assert (all_of("h1"), all_of("ol ul strong"), all_of("td"), all_of("pre")) == (
        ["Top"],
        ["in"],
        ["a|b", "2"],
        ["a ``` b\n  c\n"],
    )
    assert [node.attributes["href"].rpartition("/")[2] for node in rendered.css("a")] == ["x%281%29"]


TEX = "<annotation encoding=application/x-tex>q^2</annotation>"
MATHML = "<msup><mi>q</mi><mn>2</mn></msup>"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        (f"<span class=katex><math><semantics>{MATHML}{TEX}</semantics></math><span>q2</span></span>", "$q^2$"),
        (f"<mjx-container><svg></svg><math display=block>{MATHML}</math></mjx-container>", "$$q^{2}$$"),
        (
            "<span class=MathJax_Preview>q</span><span class=MathJax>q2</span><script type=math/tex>q^2</script>",
            "$q^2$",
        ),
        ("<span class=mwe-math-element><math alttext='{\\displaystyle q^2}'></math><img alt=q src=/q></span>", "$q^2$"),
        ("<math><mfrac><mn>1</mn><msqrt><mi>x</mi></msqrt></mfrac></math>", "$\\frac{1}{\\sqrt{x}}$"),
        ("<math alttext='<img src=x>[a](b)'></math>", "$< img src=x>[a] (b)$"),
        ("<img src='data:,' data-src='/a (1).png' alt='A [b]'>", "![A \\[b\\]](http://example.com/a%20%281%29.png)"),
        ("<img src=/pixel.gif width=1>in\u200bside", "inside"),
    ],
)
def test_formulas_and_pictures_are_written_once(html, markdown):
    assert text_of(f"<p>See {html} here.").markdown == f"See {markdown} here."


@pytest.mark.parametrize(
    "html",
    [
        "<pre><code class=language-go>a()\n  b()</code></pre>",
        "<div class=language-go><button>Copy</button><span class=lang>go</span><pre>a()\n  b()</pre>"
        "<div class=line-numbers-wrapper><span>1</span><br><span>2</span></div></div>",
        "<div class=highlight-go><div><pre><span class=linenos>1</span>a()\n<span class=linenos>2</span>  b()</pre>",
        "<table><tr><td class=gutter><pre>1\n2</pre><td><pre data-lang=go>a()\n  b()</pre></table>",
        "<table class=lang-go><tr><td class=line-num>1<td class=code>a()\n<tr><td class=line-num>2<td class=code>  b()</table>",
    ],
)
def test_code_has_its_language_and_no_line_numbers(html):
    assert text_of(f"<h2>Use<a href=#use>¶</a></h2>{html}").markdown == "## Use\n\n```go\na()\n  b()\n```"


@pytest.mark.parametrize(
    "html",
    [
        "<div class=tabs><input><label>npm</label><input><label>pip</label></div>"
        "<div><div><pre>a</pre></div><div><pre>b</pre></div></div>",
        "<ul role=tablist><li role=tab aria-controls=a>npm<li role=tab aria-controls=b>pip</ul>"
        "<div role=tabpanel id=a><pre>a</pre></div><div role=tabpanel id=b hidden><pre>b</pre></div>",
    ],
)
def test_each_tab_has_its_label(html):
    assert text_of(html).markdown == "**npm**\n\n```\na\n```\n\n**pip**\n\n```\nb\n```"


def test_a_picture_between_paragraphs_is_only_in_the_markdown():
    page = text_of("<nav><img src=/logo.png></nav><main><p>One<p><img src=/c.png alt=Chart><p>Two</main>")
    assert (page.text, page.markdown) == ("One\nTwo", "One\n\n![Chart](http://example.com/c.png)\n\nTwo")


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        (
            "<figure class='highlight python'><table><tr><td class=gutter><pre>1</pre><td class=code><pre>x = 1</pre>"
            "</table></figure>",
            "```python\nx = 1\n```",
        ),
        ("<pre><code class='hljs go'>x := 1</code></pre>", "```go\nx := 1\n```"),
        (r"<p>So <span class=arithmatex>\(a_1\)</span> holds", "So $a_1$ holds"),
        (r"<div class=math><span class=eqno>(1)</span>\[\sum_i x\]</div>", r"$$\sum_i x$$"),
        ("<div class=math-course>$5 or 6$ or 7$</div>", "$5 or 6$ or 7$"),
        ("<p><a role=doc-backlink href=#id2>1</a> See Lu Yu", "1 See Lu Yu"),
        ("<p>Now 5, not <del><b>9</b></del>", "Now 5, not ~~9~~"),
        (
            "<ul><li><input type=checkbox disabled checked> done<li><label><input type=checkbox disabled></label> open</ul>",
            "- [x] done\n- [ ] open",
        ),
    ],
)
def test_what_site_generators_write(html, markdown):
    assert text_of(html).markdown == markdown


@pytest.mark.parametrize("html", ["<b>注意：</b>水温", "读<b>《茶经》</b>吧", "a<i>(b)</i>c", "甲<b>：</b>乙<b>丙</b>"])
def test_emphasis_that_ends_in_punctuation_is_still_read_as_emphasis(html):
    page = text_of(f"<p>{html}")
    rendered = LexborHTMLParser(MarkdownIt("commonmark").render(page.markdown))
    assert rendered.css("strong, em") and rendered.body.text().strip() == page.text
