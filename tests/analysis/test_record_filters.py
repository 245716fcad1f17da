"""Filters, as people type them, in the one implementation and through `export records`."""

from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.analysis.field_values import format_value
from crawler.analysis.record_filters import RecordFilter, sort_records
from tests.support.crawls import crawl, json_lines, run_cli

PRICES = [None, 5, 100, 499.5, 500, 1000, 1299.0, 5000, 15000, 20000]
DATES = [None, "2023-12-31", "2024-01-01", "2024-03-05T09:30:00+08:00", "2024-03-31T23:59:00", "2024-04-01"]
TEXTS = [None, "Red fox", "电脑", "1..5", "1000-5000", ">5", "a\nb", ["fox", "owl"], []]


def build(values, text):
    records = [{"field": value} for value in values]
    return RecordFilter(lambda: records, ["field"], [("field", text)]), records


def select(values, text):
    record_filter, records = build(values, text)
    assert not record_filter.errors
    return [record["field"] for record in record_filter.select(records)]


def cases(table):
    return [(text, expected) for texts, expected in table.items() for text in texts.split(" ; ")]


@pytest.mark.parametrize(
    ("text", "expected"),
    cases(
        {
            "1000-5000 ; 1000 - 5000 ; 1,000–5,000 ; ¥1000-¥5000 ; ￥１，０００～５，０００ ; 1000到5000元 ; 1000至5000之间"
            " ; 1k-5k ; 1-5k ; 5000-1000 ; 1000..5000 ; 1000…5000 ; 1000。。5000 ; 1000——5000 ; between 1000 and 5000"
            " ; from $1,000 to $5,000 ; >=1000 <=5000 ; ≥1000 ≤5000 ; 1000<=x<=5000 ; =1000-5000 ; 1 000 - 5 000 €"
            " ; 1.000,00-5.000,00 ; 1000以上5000以下 ; RMB 1000 ~ 5000 ; 1000元-5000元 ; 1千-5千": [1000, 1299.0, 5000],
            ">100 <500 ; >100,<500 ; >100 and <500 ; ＞100且＜500 ; 100<price<500 ; over 100 under 500"
            " ; 大于100小于500 ; <500 >100 ; > 100 & < 500": [499.5],
            "..500 ; <=500 ; =<500 ; ≤500 ; ~500 ; 500以下 ; 500元以内 ; up to 500 ; 500 or less ; 不超过500"
            " ; < = 500 ; max 500 ; 500 and under": [5, 100, 499.5, 500],
            "＞5000 ; price>5000 ; 》5000 ; >5,000 ; >¥5000 ; >0.5万 ; >5k ; above 5000 ; 1-2万 ; 1万-2万 ; 6000-2万 ; 1万以上"
            " ; 15000+ ; 15000.. ; 15000- ; =>15000 ; 15000 or more ; 1万5起 ; 至少1万 ; 1w+": [15000, 20000],
            "1,299 ; １２９９ ; ¥1299 ; =1299 ; ＝1,299.00 ; 1299元 ; €1.299 ; €1,299 ; 1 299 ; ==1299": [1299.0],
            "<100 or >15000 ; <100 | >15000 ; 5、20000 ; 5, 20000 ; 小于100或大于15000": [5, 20000],
            "500": [500, 5000, 15000],
            "=": [None],
            "!= ; !=7 ; ≠7 ; <>7 ; >-1 ; -5..1e9": PRICES[1:],
            "<0 ; -500": [],
        }
    ),
)
def test_a_filter_on_numbers(text, expected):
    assert select(PRICES, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    cases(
        {
            "2024-03 ; 2024/3 ; 2024年3月 ; March 2024 ; 03/2024 ; =2024-03 ; 2024-03-01..2024-03-31"
            " ; 2024-03-01 - 2024-03-31 ; 2024-03-01-2024-03-31 ; 2024/3/1-2024/3/31 ; 2024.3.1~2024.3.31"
            " ; 2024年3月1日至2024年3月31日 ; 20240301-20240331 ; >=2024-03-01 <=2024-03-31 ; >2024-02 <2024-04"
            " ; ２０２４－０３ ; 2024-02 to 2024-03 ; 2024-03-31..2024-03-01 ; between 2024-03-02 and 2024-03-31"
            " ; 2024年3月1日至31日 ; 2024年2-3月 ; 2024年2月2日-3月31日"
            " ; 2024-03-05 09:30..2024-03-31 23:59 ; 2024-03-05T09:00 - 31/3/2024": DATES[3:5],
            "2024 ; 2024年 ; >2023 ; 2024-2025 ; since 2024-01-01 ; 2024年以后 ; 2024-01-01.. ; 2024年1月至今": DATES[
                2:
            ],
            "..2024-01-01 ; <=2024-01 ; before 2024-03-05 ; 2024年3月之前 ; 2023..2024-01 ; 截至2024-01-01": DATES[1:3],
            "2024..2024-03": DATES[2:5],
            "2024-3-5 ; 03-05 ; =2024-03-05T09:30:00+08:00 ; 2024年3月5日": [DATES[3]],
        }
    ),
)
def test_a_filter_on_dates(text, expected):
    assert select(DATES, text) == expected


@pytest.mark.parametrize("text", ["last 7 days", "最近7天", ">=yesterday", "昨天..今天"])
def test_dates_can_count_from_today(text):
    yesterday, old = (str(date.today() - timedelta(days)) for days in (1, 30))
    assert select([yesterday, old], text) == [yesterday]


def test_the_last_month_and_this_year_have_names():
    today = date.today()
    last_month, last_year = str(today.replace(day=1) - timedelta(1)), f"{today.year - 1}-06-01"
    assert select([str(today), last_month], "上个月") == [last_month]
    assert select([str(today), last_year], "this year") == [str(today)]


@pytest.mark.parametrize(
    ("text", "expected"),
    cases(
        {
            "FOX ; ｆｏｘ": ["Red fox", ["fox", "owl"]],
            "=fox ; ＝fox": [["fox", "owl"]],
            "電腦": ["电脑"],
            "red | 电脑": ["Red fox", "电脑"],
            "=1..5 ; 1..5": ["1..5"],
            "1000-5000": ["1000-5000"],
            "=>5": [">5"],
            "=ab": ["a\nb"],
            "=": [None, []],
            ">z": ["电脑"],
        }
    ),
)
def test_a_filter_on_text(text, expected):
    assert select(TEXTS, text) == expected


def test_numbers_and_dates_that_are_stored_as_text_are_compared_by_value():
    budgets = ["面议", "￥9,000.00", "12.5万元", "300万元"]
    assert select(budgets, ">1万") == budgets[2:]
    assert select(budgets, "10-20万") == ["12.5万元"]
    assert select(budgets, "面议") == ["面议"]
    assert select(["2024年3月5日", "2024年11月5日"], ">2024-04") == ["2024年11月5日"]
    assert select(["March 5, 2024", "5th Nov 2024 10:30"], "1 April 2024..") == ["5th Nov 2024 10:30"]
    assert "“面议” cannot be compared" in str(build(budgets, ">1万")[0].filters[0])
    for values in (["9万元", "12.5万元", "面议"], ["2024年3月5日", "2024年11月5日"]):
        assert [row["field"] for row in sort_records(build(values[::-1], "=")[1], "field")] == values


@pytest.mark.parametrize("text", ["yes", "是", "=true", "有货", "!=no"])
def test_a_filter_on_yes_or_no(text):
    assert select([True, False, None], text) == [True]


def test_a_currency_selects_its_own_prices_where_there_are_several():
    records = [{"price": 200, "price_currency": currency} for currency in ("CNY", "¥", "$", "EUR")]
    for text, expected in {">100元": ["CNY", "¥"], "100-300 usd": ["$"], "<€300": ["EUR"]}.items():
        selected = RecordFilter(lambda: records, ["price"], [("price", text)]).select(records)
        assert [record["price_currency"] for record in selected] == expected


@pytest.mark.parametrize(
    ("values", "text", "message"),
    [
        *((PRICES, text, "100-500") for text in ("cheap", ">", "..", "1-2-3", "cheaper than 500", ">五百", "1..2..3")),
        *((PRICES, text, "100-500") for text in ("1000，5000", "500左右", "- 500", "100>5")),
        *((DATES, text, "year first") for text in ("soon", "2024-13", "3/4/2024", ">2024-02-30", "3月1日至3月9日")),
        (["Red fox"], ">100", "holds text"),
        ([True], "maybe", "yes or no"),
        (PRICES, ">1e6", "from 5 to 20000"),
        (DATES, "2020..2021", "from 2023-12-31 to 2024-04-01"),
        (TEXTS, "wolf", "“Red fox”"),
        *(([None], text, "No record has a value") for text in ("1..5", ">100")),
    ],
)
def test_a_filter_that_selects_nothing_says_why(values, text, message):
    record_filter, records = build(values, text)
    assert not list(record_filter.select(records))
    assert message in record_filter.why_empty()[0]


@pytest.mark.slow
@given(
    st.sampled_from([PRICES, DATES, TEXTS, [True], [{"a": 1}], [None], ["5 g"]]),
    st.lists(st.sampled_from([*"<>=!.-~,|+ ¥万e0５", "2024", "99", "..", "以上", " or ", "年", "\0", "last "])).map(
        "".join
    ),
)
def test_any_filter_gives_rows_or_a_reason(values, text):
    record_filter, records = build(values, text)
    assert list(record_filter.select(records)) or all(record_filter.why_empty())


@pytest.mark.parametrize(("order", "expected"), [("price", [2, 10, None]), ("-price", [10, 2, None])])
def test_empty_values_come_last_in_either_order(order, expected):
    records = [{"price": price} for price in (None, 10, 2)]
    assert [record["price"] for record in sort_records(records, order)] == expected


@pytest.mark.slow
def test_export_takes_filters(serve, tmp_path):
    items = [("联想 A", 900), ("联想 B", 1500), ("联想 C", 4000), ("Dell", 2000)]
    site = serve({"/": "".join(f"<li><b>{name}</b><i>¥{price}</i>" for name, price in items)})
    rules = [{"name": "item", "each": "li", "fields": {"name": "b", "价格": {"css": "i", "type": "price"}}}]
    crawl(site, tmp_path, render="http", rules=rules)

    def export(*options):
        return run_cli("export", tmp_path, "records", *options)

    result = export("--filter", "价格：1000-5000", "--find", "聯想", "--sort", "-价格")
    assert [record["name"] for record in json_lines(result)] == ["联想 C", "联想 B"]
    assert "价格 is from 1,000 to 5,000" in result.stderr
    assert [row["价格"] for row in json_lines(export("--filter", "价格>1000", "--filter", "价格 <= 1500"))] == [1500]
    empty = export("--filter", "name=HP", "-f", "csv")
    assert empty.returncode == 0 and empty.stdout.endswith("name,价格,价格_currency\n") and "no record" in empty.stderr
    for options in (["--filter", "价格:cheap"], ["--filter", "cost>1"], ["--filter", "name"], ["--sort", "cost"]):
        refused = export(*options)
        assert (refused.returncode, refused.stdout) == (2, ""), options


def test_a_capital_w_is_ten_thousand_in_prices_and_watts_elsewhere():
    records = [{"price": 9000, "price_currency": "¥"}, {"price": 15000, "price_currency": "¥"}]
    for text in (">1W", "1-2W", "1Ｗ以上", "1.5W"):
        assert list(RecordFilter(lambda: records, ["price"], [("price", text)]).select(records)) == records[1:]
    assert select(["9000元", "1.5万元"], ">1W") == ["1.5万元"]
    assert select(["30W", "65W"], ">60W") == ["65W"]
    assert select([30, 65], ">60W") == [65]


@pytest.mark.parametrize(
    ("time", "shown"),
    [
        ("2024-03-05T09:30:00+08:00", "2024-03-05 09:30+08:00"),
        ("2024-03-05T09:30:00-05:00", "2024-03-05 09:30-05:00"),
        ("2024-03-05T09:30:15Z", "2024-03-05 09:30:15Z"),
        ("2024-03-05T09:30:00", "2024-03-05 09:30"),
    ],
)
def test_a_time_is_shown_in_a_form_that_works_as_a_filter(time, shown):
    assert format_value(time) == shown
    assert select([time, "2024-03-05T10:00:00"], shown) == [time]
