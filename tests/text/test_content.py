"""The main content of a page is separated from its boilerplate."""

from tests.support.pages import prose
from tests.text.samples import MENU, paragraphs, text_of

STORY = [prose(n, 70) for n in range(4)]
ZH = [
    "市政府今天召开新闻发布会，介绍了今年轨道交通建设的最新进展，并回答了记者的提问。" * 2,
    "据介绍，三条新线路将于年底前开通试运营，届时全市运营里程将超过八百公里。" * 2,
]


def texts_of(pages):
    return {name: text_of(html) for name, html in pages.items()}


def test_main_content_is_separated_from_boilerplate():
    teasers = "".join(f"<li><a href='http://other.test/{n}'>{prose(50 + n, 9)}</a>" for n in range(6))
    found = texts_of(
        {
            "/story": f"{MENU}<article><h1>Title</h1>{paragraphs(STORY[:2])}<div class=advert>Buy soap</div>{paragraphs(STORY[2:])}</article>"
            f"<aside>{prose(9, 40)}</aside><div id=comments>{paragraphs([prose(8, 30)])}</div><footer>© Paper</footer>",
            "/unnamed": f"<div><ul>{teasers}</ul></div><div>{'<br><br>'.join(STORY)}</div><div>All rights reserved</div>",
            "/zh": f"{MENU}<table><tr><td><ul>{teasers}</ul><td>{paragraphs(ZH)}<p>责任编辑：某某</table><div>京ICP备00000号</div>",
            "/product": f"{MENU}<main><h1>ThinkBook 14</h1><span class=price>¥4,999</span><table><tr><th>重量<td>1.4 kg</table></main><footer>© Shop</footer>",
            "/bare": "Closed today",
        },
    )
    for path, wanted in (("/story", STORY), ("/unnamed", STORY), ("/zh", ZH), ("/bare", ["Closed today"])):
        assert [line for line in found[path].text.splitlines() if line not in ("", "Title")] == wanted
    assert found["/product"].text.split() == ["ThinkBook", "14", "¥4,999", "重量", "1.4", "kg"]


def test_threads_notices_and_manuals_lose_nothing():
    posts, signed = ["".join(ZH), "送修吧。", "谢谢。"], ["附件：表.doc", "某某局", "2024年3月5日"]
    thread = "".join(
        f"<div id=post_{n}><table><tr><td>积分 9<td><table><tr><td class=said>{post}</table></table></div>"
        for n, post in enumerate(posts)
    )
    found = texts_of(
        {
            "/thread": f"{MENU}<div>{thread}</div>",
            "/notice": f"{MENU}<div>{paragraphs(ZH)}<p>附件：<a href=http://other.test/1.doc>表.doc</a>{paragraphs(signed[1:])}</div>",
            "/manual": f"<main>{paragraphs(STORY[:2])}<aside class='admonition warning'><p>Careful.</aside><p hidden>Unseen"
            f"<section id=comments><h2>Comments</h2><p>Use a hash.</section><section><p>{STORY[2]}<p>10<sup>-3</sup> m<sup>2</sup></section></main>",
        },
    )
    assert found["/thread"].text.splitlines() == posts
    assert found["/notice"].text.splitlines() == ZH + signed
    assert found["/manual"].text.splitlines() == [
        *STORY[:2],
        "Careful.",
        "Comments",
        "Use a hash.",
        STORY[2],
        "10⁻³ m²",
    ]


def test_comments_are_kept_beside_the_main_text_and_menus_are_not():
    comment = prose(8, 30)
    page = text_of(f"{MENU}<article><h1>Title</h1>{paragraphs(STORY)}</article><div id=comments><p>{comment}</div>")
    assert (page.title, page.other_text.splitlines()) == ("Title", ["Title", comment])


def test_a_later_capture_adds_only_new_blocks():
    first, second = paragraphs(["Pen", "¥1", "Ink", "¥2"]), paragraphs(["Ink", "¥2", "Pad", "¥1", "Cap"])
    assert text_of(first, second).text.split() == ["Pen", "¥1", "Ink", "¥2", "Pad", "¥1", "Cap"]
