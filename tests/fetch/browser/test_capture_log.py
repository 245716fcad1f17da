"""When a later state of a page may take the place of an earlier one."""

import pytest

from crawler.fetch.browser.capture_log import loses_content
from tests.support.pages import capture_of


def loses(earlier, later):
    return loses_content(*(capture_of("".join(f"<p>{line}</p>" for line in lines)) for lines in (earlier, later)))


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (["Baltimore"], ["Boston"]),
        (["Download the minutes"], ["Agenda", "Budget"]),
        (["The council meets again next week to vote on the budget"], ["Agenda"]),
        (["关于为更多中小企业提供政府采购合同融资服务的通知"], ["中标公告"]),
        (["Order 1001"], ["Order 1002", "Order 1003"]),
    ],
)
def test_a_row_that_is_gone_is_lost_content(earlier, later):
    assert loses(["Notices", *earlier], ["Notices", *later])


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (["Load more"], []),
        (["点击加载更多"], ["没有了"]),
        (["Loading…"], []),
        (['<a href="/list/load_more?category=tenders&sort=newest&cursor=abcdef">Next page</a>'], []),
        (["Showing 1 of 9"], ["Showing 2 of 9"]),
        (["Row 9"], ["Row 8"]),
    ],
)
def test_a_list_that_grows_may_lose_its_button_and_change_its_count(earlier, later):
    assert not loses(["Row 1", *earlier], ["Row 1", "Row 2", *later])
