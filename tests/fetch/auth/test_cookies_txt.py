"""Reading cookies.txt files."""

import pytest

from crawler.errors import ConfigError
from crawler.fetch.auth.cookies_txt import read_cookies

COOKIE = {"name": "sid", "value": "1", "domain": "site.test", "path": "/", "secure": False, "httpOnly": False, "expires": -1, "sameSite": "Lax"}  # fmt: skip


def read(folder, text):
    (folder / "cookies.txt").write_bytes(text.encode())
    return read_cookies(folder / "cookies.txt")


@pytest.mark.parametrize(
    ("line", "differences"),
    [
        ("site.test|FALSE|/|FALSE|0|sid|1", {}),
        ("\ufeff# A comment\r\n\r\n.site.test:8080|FALSE|/|FALSE||sid|1\r\n", {}),
        ("#HttpOnly_site.test|true|/a|true|1700000000|sid|1", {"domain": ".site.test", "path": "/a", "secure": True, "httpOnly": True, "expires": 1700000000}),
        ("site.test FALSE / FALSE 0 sid two words", {"value": "two words"}),
        ("site.test|FALSE|/|FALSE|0|sid", {"value": ""}),
        ("site.test|FALSE|/|FALSE|0||茶", {"name": "", "value": "茶"}),
        ("site.test|FALSE|/|FALSE|1.3e16|sid|1|extra", {"expires": 2**35}),
        ("127.0.0.1|TRUE|/|FALSE|0|sid|1", {"domain": "127.0.0.1"}),
        ("localhost|TRUE|/|FALSE|0|sid|1", {"domain": "localhost"}),
    ],
)  # fmt: skip
def test_the_variants_that_tools_write_are_accepted(tmp_path, line, differences):
    assert read(tmp_path, line.replace("|", "\t")) == [COOKIE | differences]


@pytest.mark.parametrize("line", ["sid=private", "site.test\tFALSE\t/\tFALSE\tnever\tsid\tprivate"])
def test_an_error_names_the_line_but_does_not_quote_it(tmp_path, line):
    with pytest.raises(ConfigError, match=r"cookies\.txt:2: not a line of cookies\.txt") as error:
        read(tmp_path, f"# A comment\n{line}")
    assert "private" not in str(error.value).replace(str(tmp_path), "")
