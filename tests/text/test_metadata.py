"""The headline, author, date and language come from what a page declares, or else from what it shows."""

import json

import pytest

from crawler.text.metadata import Metadata, metadata_of
from tests.support.pages import capture_of, prose

BODY = f"<p>{prose(1, 80)}</p>"


def metadata(html):
    return metadata_of(capture_of(html).root)


def json_ld(*items):
    return f"<script type=application/ld+json>{json.dumps({'@graph': items})}</script>"


def test_json_ld_is_read_through_references():
    article = {"@type": "NewsArticle", "author": [{"@id": "#a"}, "Bo Li"], "datePublished": "2024-03-05T08:00:00+0800"}
    head = json_ld(article, {"@type": "Person", "@id": "#a", "name": "Ann O&#39;Neil"})
    assert metadata(f"<html lang=en_gb>{head}<h1>Tea prices rise</h1>{BODY}") == Metadata(
        "Tea prices rise", "Ann O'Neil, Bo Li", "2024-03-05T08:00:00+08:00", "en-GB"
    )


def test_a_chinese_notice_needs_no_markup():
    page = (
        "<html lang=en><title>关于调整公交票价的通知_某市人民政府</title><h1 class=logo>某市人民政府</h1>"
        "<div>关于调整公交票价的通知</div><div>发布时间：2024年3月5日 09:30 作者：王小明 来源：交通局</div><p>自下月起调整票价。"
    )
    assert metadata(page) == Metadata("关于调整公交票价的通知", "王小明", "2024-03-05T09:30:00", "zh")


@pytest.mark.parametrize(
    ("byline", "author", "published"),
    [
        ("<p>By Ann Lee on March 5th, 2024", "Ann Lee", "2024-03-05"),
        ("<p>Updated 9 May 2024 | Published 5 March 2024 | by Ann Lee", "Ann Lee", "2024-03-05"),
        (
            "<div><a href=/members/7>ann_7</a> Joined Jan 2, 2019</div><time datetime=2024-03-05>x</time>",
            "ann_7",
            "2024-03-05",
        ),
        ("<p>By the way, it rained 3 days ago.", None, None),
        (
            "<div id=comments><b class=author>Troll</b><span class=date>2024-03-05</span></div>".join([BODY * 20, ""]),
            None,
            None,
        ),
    ],
)
def test_a_byline_is_read(byline, author, published):
    found = metadata(f"<h1>Tea</h1>{byline}{BODY}")
    assert (found.author, found.published) == (author, published)


def test_the_language_decides_the_order_of_day_and_month():
    dates = [metadata(f"<html lang={tag}><h1>Tea</h1><p>03/05/2024").published for tag in ("en-US", "fr")]
    assert dates == ["2024-03-05", "2024-05-03"]


def test_without_a_heading_the_title_loses_the_name_of_the_site():
    assert metadata(f"<title>Tea prices rise | Daily Leaf</title>{BODY}").headline == "Tea prices rise"


@pytest.mark.parametrize(
    "script", ["{", "[" * 5000, "7", '{"@type": "Article", "author": {"name": [1]}, "datePublished": "2024-13-45"}']
)
def test_broken_declarations_give_nothing(script):
    assert metadata(f"<script type=application/ld+json>{script}</script>") == Metadata()


@pytest.mark.parametrize(
    ("title", "shown"),
    [
        ("诺基亚N85_GSM手机_手机类型_演示站", "<p>诺基亚N85</p>"),
        ("【Mate 60】华为旗舰手机 雅川青【行情 报价 价格 评测】-京东", "<div class=sku-name>华为旗舰手机 雅川青</div>"),
    ],
)
def test_a_headline_needs_no_heading(title, shown):
    page = f"<title>{title}</title><p>你好，请登录</p>{shown}{BODY}"
    assert f">{metadata(page).headline}<" in shown


def test_a_blog_with_its_name_first_and_the_byline_in_the_footer_of_the_post():
    page = (
        f"<title>茶记 - 茶具入门</title><header><h1><a href=/>茶记</a></h1></header><article><h2>茶具入门</h2>{BODY * 20}"
        "<footer><address>By <a href=/author/zhang>张伟</a></address></footer></article>"
    )
    root = capture_of(page).root
    root.set("_base", "http://blog.test/teaware.html")
    found = metadata_of(root)
    assert (found.headline, found.author) == ("茶具入门", "张伟")


def test_the_time_of_a_shown_day_is_read_from_an_attribute():
    page = f"<h1>Tea</h1><abbr title='2024-01-10T00:30:00+08:00'>Published: Wed 10 January 2024</abbr>{BODY}"
    assert metadata(page).published == "2024-01-10T00:30:00+08:00"
