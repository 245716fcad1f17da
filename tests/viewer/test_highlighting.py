from crawler.text.matching import Matcher
from crawler.viewer.highlighting import highlight
from tests.support.pages import view


def test_marks_reach_across_inline_tags_but_not_across_blocks():
    root = view("<p>找张<span>三</span>丰，张三丰。<p>张三<p>丰<textarea>张三丰</textarea>").root
    before = "".join(root.itertext())
    highlight(root, Matcher([tuple("张三丰")]))
    assert [mark.text for mark in root.iter("mark")] == ["张", "三", "丰", "张三丰"]
    assert "".join(root.itertext()) == before
