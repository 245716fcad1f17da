"""Real content is never dropped because of a word, and what a reader cannot see is never the main text."""

import pytest

from crawler.model import Capture
from crawler.text.page_text import page_text_of
from tests.support.pages import capture_of, prose
from tests.text.samples import MENU, paragraphs, text_of

NOTICE = "We and our partners store cookies to measure visits, and you may change your mind at any time. " * 6
# The rules alone read the short page, and the model reads the long one.
SIZES = pytest.mark.parametrize("count", [2, 15])


def article(middle, count):
    before, after = (paragraphs(prose(start + n, 50) for n in range(count)) for start in (0, 100))
    return f"{MENU}<main><article><h1>Title</h1>{before}{middle}{after}</article></main><footer>© Paper</footer>"


@SIZES
@pytest.mark.parametrize(
    "middle",
    [
        "<div class=side-effects><h2>Side effects</h2><p>WANTED: the drug may cause a headache.</div>",
        "<div class=social-history><p>WANTED: the patient lives alone, has never smoked, and walks to work each day.</div>",
        "<div class=cookie-recipe><p>WANTED: bake each cookie for ten minutes.</div>",
        "<p>Subscribers rose by a tenth, as WANTED.",
        "<p>Copyright lasts for seventy years, as WANTED.",
        "<p>Credit: WANTED three hours.",
        "<p>Watch: WANTED steel, 40 mm.",
        "<p>Share prices WANTED fell.",
        "<ul><li role=button>WANTED notice<li role=button>Second notice</ul>",
        "<figure><img src=/a.png><figcaption>The WANTED harbour in 1920</figcaption></figure>",
        "<dl><dt>How do I fit it?<dd style='display: none'>Loosen the WANTED clamp.</dl>",
        "<div><button aria-expanded=false>Delivery</button><div hidden>It takes two WANTED days.</div></div>",
        "<details><summary>Returns</summary><p>Within the WANTED month.</details>",
    ],
)
def test_content_inside_an_article_stays(middle, count):
    page = text_of(article(middle, count))
    assert "WANTED" in page.text and "WANTED" in page.markdown
    assert "menu-1" not in page.text and "© Paper" not in page.text


@SIZES
def test_hidden_text_and_advertisements_go(count):
    page = text_of(
        article(f"<div style='display:none'>Draft {prose(7, 30)}</div><div class=advert>Buy soap</div>", count)
    )
    assert "Draft" not in page.text + page.other_text and "soap" not in page.text


@pytest.mark.parametrize("box", ["class=cookie-banner", "data-consent=''"])
def test_a_cookie_notice_is_never_the_text(box):
    html = f"<div {box}><p>{NOTICE}</p><button>Accept</button></div><div><h1>Hours</h1><p>We open at seven.</div>"
    page = page_text_of([Capture(capture_of(html).xml.replace(b"data-consent", b"_consent"))])
    assert (page.text, page.other_text) == ("Hours\nWe open at seven.", "")


@SIZES
def test_the_interface_inside_a_text_goes(count):
    source = "The same post as it was typed, kept for its editor."
    page = text_of(article(
        f"<div class='raw tw-hidden'>{source}</div><div><a class='ui button' href=/raw>Raw</a> "
        "<a class=btn href=/blame>Blame</a></div><p class='hidden md:block'>Wide screens show this sentence."
        "<p>Press <a class=button href=/save>Save</a> when you have finished.<p><a href=#ref-1>↑</a> A note.",
        count,
    ))  # fmt: skip
    assert not any(word in page.text for word in ("typed", "Raw", "Blame", "↑")) and source in page.other_text
    assert "Wide screens" in page.text and "Press Save when" in page.text


@SIZES
def test_a_list_stays_with_the_line_that_announces_it(count):
    links = "".join(f"<li><a href=/{n}>Page {n}</a>" for n in range(5))
    plates = "".join(f"<li><div><img src=/{n}.png></div><div><p>Plate {n}</div>" for n in range(3))
    middle = f"<p>These pages use the file:<ul>{links}</ul><h2>Plates</h2><ul class=gallery>{plates}</ul>"
    page = text_of(article(middle, count))
    assert "Page 4" in page.text and "Plate 2" in page.text and "/2.png" in page.markdown


@SIZES
def test_a_folded_note_at_the_end_of_a_text_stays_without_its_button(count):
    note = "<div><span role=button aria-expanded=false>Expand</span>Notes on the binding</div>"
    end = "<details><summary>Provenance</summary>Bought in 1931.</details></article>"
    text = text_of(article(note, count).replace("</article>", end)).text
    assert text.endswith("Provenance\nBought in 1931.") and "Expand" not in text


def test_a_page_about_cookies_keeps_its_text():
    assert "partners" in text_of(f"<div class=cookie-notice><h1>Cookies</h1><p>{NOTICE}</div>").text


def test_a_long_chinese_notice_is_whole():
    clauses = [f"第{n}条　申请人应当在规定期限内向主管部门提交材料，逾期不予受理。" for n in range(30)]
    lines = [*clauses, "某某市交通局", "2024年3月5日"]
    page = text_of(
        f"{MENU}<div><h1>管理办法</h1><div>{paragraphs(lines)}</div></div><div class=footer>京ICP备1号</div>"
    )
    assert page.text.split() == " ".join(lines).split()


def test_a_product_keeps_its_price_and_loses_its_menus():
    rows = "".join(f"<tr><th>PagePart {n}<td>{n} g" for n in range(20))
    menu = "<div class=dropdown><span>Sort</span><div>Newest first</div></div>"
    page = text_of(
        f"{MENU}<div><h1>Tea</h1><div>¥147.50</div>{menu}<div><p>{prose(1, 90)}<table>{rows}</table></div></div>"
    )
    assert "¥147.50" in page.text and "PagePart 19" in page.text and "Newest" not in page.text


@SIZES
def test_formulas_footnotes_and_captions_of_code_are_kept(count):
    body = paragraphs(prose(n, 50) for n in range(2 * count))
    page = text_of(
        f"{MENU}<section><h1>Title</h1>{body}<div><div class=code-block-caption>brew.py</div><pre>x = 1</pre></div>"
        r"<div class=math>\[x^2\]</div><aside class=footnote role=doc-footnote><p>See Lu Yu</aside></section>"
    )
    assert page.text.endswith("brew.py\nx = 1\nx^2\nSee Lu Yu")


def test_a_hidden_copy_of_the_article_is_left_out():
    texts = [f"{prose(n, 50)}." for n in range(6)]
    copy = f"<div style='display:none'><h1>Title</h1><div>{' '.join(texts)}</div><div>{' '.join(texts)}</div></div>"
    assert text_of(f"{MENU}<div><h1>Title</h1>{paragraphs(texts)}</div>{copy}").text.splitlines() == texts


def test_a_post_that_a_blog_features_in_an_aside_is_kept():
    texts = [prose(n, 50) for n in range(3)]
    page = text_of(
        f"{MENU}<aside id=featured><article><h1>Newest</h1>{paragraphs(texts)}</article></aside>"
        f"<section><h1>Other articles</h1><ol><li><h1><a href=/a>Older</a></h1><p>{prose(9, 20)}</ol></section>"
    )
    assert all(text in page.text for text in texts)
