"""What `detect: product` finds on the kinds of page that shops have."""

import json

import pytest

from crawler.model import Response
from crawler.rules.detect import detect
from crawler.rules.detect.lenient_json import lenient_json
from tests.support.pages import prose, view

CARDS = "".join(f"<li><a href=/p/{n}>Other thing {n}</a><b class=price>${n}.00</b><button>Add to cart</button>" for n in range(3, 9))  # fmt: skip


def product(html, responses=()):
    found = detect("product", view(html, responses))
    return found and {name: field and field.value for name, field in found.items()}


def shop(body, head="", lang="en", responses=()):
    return product(
        f"<html lang={lang}><title>Kettle - Shop</title>{head}<nav>Basket <b class=price>$1.00</b></nav>"
        f"<main><div><h1>Kettle</h1>{body}<button>Add to cart</button></div><ul>{CARDS}</ul></main>",
        responses,
    )


def json_ld(**properties):
    return (
        f"<script type=application/ld+json>{json.dumps({'@type': 'Product', 'name': 'Kettle', **properties})}</script>"
    )


@pytest.mark.parametrize(
    ("body", "price", "regular", "currency"),
    [
        ("<p class=price><del>$30</del> <ins>$19.99</ins></p>", 19.99, 30, "$"),
        ("<p class=price><span class=x1>£30</span><span class=x2>£20</span></p>", 20, 30, "GBP"),
        ("<style>.x1{text-decoration:line-through}</style><p class=x1>£30</p>Today<p class=price>£20</p>", 20, 30, "GBP"),
        ("<p>Was £30</p><p>Save £10</p><p>Now £20</p>", 20, 30, "GBP"),
        ("<p class=price>$25/month</p><p class=price>$600</p><p>or 4 payments of $150</p>", 600, None, "$"),
        ("<p>Free shipping over $50</p><p class=price>$12 - $18</p>", 12, None, "$"),
        ("<p class=price>1.299 €</p>", 1299, None, "EUR"),
        ("<p class=price>1 299,50 zł</p>", 1299.5, None, "PLN"),
        ("<p class=price>19€99</p>", 19.99, None, "EUR"),
        ("<p class=price>$<b>19</b> <sup>99</sup></p>", 19.99, None, "$"),
        ("<p class=price><b>997</b> <i>,50</i> <i>Kč</i></p>", 997.5, None, "CZK"),
        ("<p class=price>₹1,29,999</p>", 129999, None, "INR"),
        ("<p class=price>KWD 1.250</p>", 1.25, None, "KWD"),
        ("<p class=price>10x de R$ 17,60</p><p class=price>R$ 1.759,99</p>", 1759.99, None, "BRL"),
        ("<p>市场价：￥399</p><p>促销价：￥２９９.００</p><p>满199元减20元</p><p>运费：10元</p>", 299, 399, "CNY"),
        ("<p>售价：1.2万元</p>", 12000, None, "CNY"),
        ("<p class=price hidden>$5</p><p class=price>$7</p>", 7, None, "$"),
        ("<p>SKU: K-1</p><p>Price on request</p>", None, None, None),
    ],
)  # fmt: skip
def test_the_price_on_the_page(body, price, regular, currency):
    found = shop(body, lang="zh-CN")
    assert (found["price"], found["regular_price"], found["price_currency"]) == (price, regular, currency)


@pytest.mark.parametrize(
    ("offers", "body", "price"),
    [
        ({"price": "20.00"}, "", 20),
        ({"price": "1.299,00"}, "", 1299),
        ({"price": "1.299"}, "<p>1.299 €</p>", 1299),
        ({"price": 30}, "<p class=price><s>$30</s> $20</p>", 20),
        ({"price": 1999}, "<p class=price>$19.99</p>", 19.99),
        ({"price": 0}, "", None),
        ([{"price": 10}, {"price": 20}], "<p class=price>$20</p>", 20),
        ([{"price": 10, "availability": "OutOfStock"}, {"price": 20}], "", 20),
        ({"@type": "AggregateOffer", "lowPrice": 5, "highPrice": 9}, "", 5),
        ({"priceSpecification": [{"price": 9, "priceType": "https://schema.org/ListPrice"}, {"price": 7}]}, "", 7),
    ],
)
def test_declared_offers_are_checked_against_the_page(offers, body, price):
    assert shop(body, json_ld(offers=offers))["price"] == price


def test_every_field_from_a_graph():
    crumbs = [{"position": n, "name": name} for n, name in enumerate(["Home", "Kitchen", "Kettles", "Kettle"])]
    graph = [
        {"@type": "Product", "name": "Toaster", "offers": {"price": 3}},
        {"@type": "Product", "name": "Kettle", "sku": 77, "gtin13": "4006381333931", "brand": {"@id": "#b"},
         "image": [{"url": "/k.jpg"}], "description": "<p>Boils &amp; sings</p>", "offers": {"@id": "#o"}},
        {"@id": "#b", "@type": "Brand", "name": "Acme"},
        {"@id": "#o", "price": 20, "priceCurrency": "usd", "availability": "http://schema.org/SoldOut"},
        {"@type": "BreadcrumbList", "itemListElement": crumbs[::-1]},
    ]  # fmt: skip
    assert shop("", f"<script type=application/ld+json>{json.dumps({'@graph': graph})}</script>") == {
        "name": "Kettle", "price": 20, "price_currency": "USD", "regular_price": None, "sku": "77",
        "gtin": "4006381333931", "brand": "Acme", "in_stock": False, "image": "http://example.com/k.jpg",
        "category": "Kitchen > Kettles", "description": "Boils & sings",
    }  # fmt: skip


def test_every_field_from_a_chinese_page_with_no_markup():
    assert product(
        """<html lang=zh-CN><title>龙井茶_茶铺</title><div><a href=/>茶铺</a> &gt; <a href=/c/1>茶叶</a> &gt;
        <a href=/c/2>绿茶</a> &gt; 龙井茶</div><img src=/t.jpg alt=龙井茶><h1>龙井茶</h1><p>原价：<s>¥128</s></p>
        <p>价　格：<b>¥98</b></p><p><span>货 号：LJ-2024-01</span><span>条形码：6901234567892</span></p><p>品牌：狮峰</p>
        <p>库存 0 件</p><a class=btn>加入购物车</a><h2>商品介绍</h2><p>清明前采摘，手工炒制，汤色清亮，回甘持久，适合送礼。</p>"""
    ) == {
        "name": "龙井茶", "price": 98, "price_currency": "CNY", "regular_price": 128, "sku": "LJ-2024-01",
        "gtin": "6901234567892", "brand": "狮峰", "in_stock": False, "image": "http://example.com/t.jpg",
        "category": "茶叶 > 绿茶", "description": "清明前采摘，手工炒制，汤色清亮，回甘持久，适合送礼。",
    }  # fmt: skip


def test_microdata_leaves_out_related_products():
    found = product(
        """<div itemscope itemtype=https://schema.org/Product><h1 itemprop=name>Kettle</h1>
        <div itemprop=isRelatedTo itemscope itemtype=https://schema.org/Product><i itemprop=sku>X-1</i></div>
        <i itemprop=sku>K-1</i><p itemprop=offers itemscope><meta itemprop=price content=12.5></p></div>"""
    )
    assert (found["sku"], found["price"]) == ("K-1", 12.5)


def test_open_graph_with_a_sale_price():
    tags = {"og:type": "product", "product:price:amount": 30, "product:sale_price:amount": 20, "og:price:currency": "EUR"}  # fmt: skip
    found = shop("", "".join(f"<meta property={name} content={value}>" for name, value in tags.items()))
    assert (found["price"], found["regular_price"], found["price_currency"]) == (20, 30, "EUR")


STATE = json.dumps({"others": [{"name": "Toaster", "price": 3.5}], "item": {"title": "Kettle", "salePrice": 20.5, "sku": "K-1"}})  # fmt: skip


@pytest.mark.parametrize(
    ("script", "responses"),
    [
        (f"window.state = {STATE};", ()),
        (f"state = JSON.parse({json.dumps(STATE)})", ()),
        ("", (Response("http://example.com/api", 200, {"content-type": "application/json"}, "Fetch", STATE.encode()),)),
    ],
)
def test_application_state(script, responses):
    found = shop("", f"<script>{script}</script>", responses=responses)
    assert (found["price"], found["sku"]) == (20.5, "K-1")


def test_wrong_codes_are_left_out():
    found = shop("<p class=price>$20</p><p>Use code SAVE10</p><p>EAN: 4006381333932</p>")
    assert (found["sku"], found["gtin"]) == (None, None)


@pytest.mark.parametrize(
    "html",
    [
        "",
        f"<h1>Kitchen</h1><ul>{CARDS}</ul>",
        f"<h1>Kitchen</h1>{''.join(json_ld(name=f'Thing {n}', offers={'price': n}) for n in range(1, 9))}",
        f"<h1>Kettles cost more</h1><p>A kettle now costs $20 in most shops. {prose(1, 80)}</p>",
        '<h1>Kettle</h1><script type=application/ld+json>{"@type": "Review", "itemReviewed": '
        '{"@type": "Product", "name": "Kettle", "offers": {"price": 5}}}</script>',
    ],
)
def test_other_pages_are_no_product(html):
    assert product(html) is None


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('{"a": [1, 2,], "b": "x",}', [{"a": [1, 2], "b": "x"}]),
        ('{"a": "x"\n "b": 2}', [{"a": "x", "b": 2}]),
        ('{"a": "a 24" screen", "b": "http://x"}', [{"a": 'a 24" screen', "b": "http://x"}]),
        ('//<![CDATA[\n{"a": /* one */ 1}\n//]]>', [{"a": 1}]),
        ('{a: \'it\\\'s\', "b": , "c": {"d": 1', [{"a": "it's", "c": {"d": 1}}]),
        ('{"a": 1}{"a": 2}', [{"a": 1}, {"a": 2}]),
        ("{&quot;a&quot;: 1}", [{"a": 1}]),
    ],
)
def test_malformed_json(text, values):
    assert lenient_json(text) == values


@pytest.mark.parametrize(
    "odd", [None, True, [], {}, [[{}]], "\ud800", "9" * 5000, 1e308, 10**400, float("nan"), {"@value": {}}, "http://["],
    ids=lambda value: ascii(value)[:12],
)  # fmt: skip
def test_odd_values_give_a_record_that_can_be_stored(odd):
    names = ("sku", "gtin", "brand", "image", "description", "category", "url", "@id", "hasVariant")
    offer = dict.fromkeys(("price", "priceCurrency", "availability", "url", "priceSpecification"), odd)
    found = shop("<p class=price>$20</p>", json_ld(**dict.fromkeys(names, odd), offers=[offer, odd]))
    assert found["price"] == 20
    json.dumps(found, ensure_ascii=False, allow_nan=False).encode()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<p class=price>$18.00</p><span>SKU: <span class=sku>woo-beanie</span></span>", {"sku": "woo-beanie"}),
        ("<p class=price>$18.00</p><span>SKU: <span class=sku>N/A</span></span>", {"sku": None}),
        ("<a href=/big.jpg><img src=/small.jpg></a><p class=price>$18.00", {"image": "http://example.com/small.jpg"}),
        ("<a href=/offers><img src=/banner.jpg></a><p class=price>$18.00", {"image": None}),
        ("<p>券后<b class=price>¥39.9</b>起<p>优惠前<b class=price>¥59.9</b>", {"price": 39.9, "regular_price": 59.9}),
        ("<p class=price>¥99<p><b>商品品牌：</b><a href=/b>华为（HUAWEI）</a>", {"brand": "华为（HUAWEI）"}),
    ],
)
def test_the_habits_of_common_shop_software(body, expected):
    found = shop(body)
    assert found | expected == found


def test_breadcrumbs_whose_arrows_have_their_own_elements():
    trail = "<div>当前位置: <a href=/>首页</a> <code>&gt;</code> <a href=/c/1>手机</a> <code>&gt;</code> 诺基亚</div>"
    assert product(f"{trail}<h1>诺基亚</h1><p class=price>￥3010<p>货号：ECS32")["category"] == "手机"


def plain_shop(price="¥74.50", stock="", rows=""):
    return product(
        f"<html lang=zh-cn><title>碧螺春 | 茶行</title><h1>碧螺春</h1><p class=price>{price}</p>{stock}"
        "<div><h2>商品详情</h2></div><p>碧螺春，清明前采摘，手工炒制，汤色清亮，回甘持久。<p>第二段。</p>"
        f"<div><h2>基本信息</h2></div><table>{rows or '<tr><th>条形码(UPC)<td>TEA-2'}</table>"
    )


@pytest.mark.parametrize(
    ("stock", "wanted"),
    [
        ("<p>库存不足<p>当该商品有货时，您会收到一封通知邮件。", False),
        ("<p>Notify me when this is back in stock", None),
        ("<p class='outofstock availability'>Unavailable", False),
        ("<p class='available availability'>可用的", True),
        ("<button>添加至购物车</button>", True),
    ],
)
def test_stock_without_declared_data(stock, wanted):
    assert plain_shop(stock=stock)["in_stock"] is wanted


@pytest.mark.parametrize(("price", "currency"), [("74,50 CN¥", "CNY"), ("74,50 $US", "USD"), ("JP¥74.50", "JPY")])
def test_a_foreign_currency_with_its_country(price, currency):
    found = plain_shop(price)
    assert (found["price"], found["price_currency"]) == (74.5, currency)


def test_codes_under_a_label_with_brackets_and_a_description_of_several_paragraphs():
    found = plain_shop()
    assert (found["sku"], found["gtin"]) == ("TEA-2", None)
    assert found["description"].endswith("回甘持久。\n第二段。")
    found = plain_shop(stock="<p>有货<p><button>加入购物车</button>", rows="<tr><th>条形码(UPC)<td>6901234567892")
    assert (found["sku"], found["gtin"]) == (None, "6901234567892")
