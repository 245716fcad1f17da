"""The bodies of API responses, which CDP decodes in its own way."""

import json

import pytest

from tests.support.crawls import crawl
from tests.support.server import reply, script

_TEA = "龙井茶 café"
# How the page reads each response, its type, its codec, and its text.
_CASES = [
    ("byFetch", "text/plain", "utf-8", _TEA),
    ("byFetch", "text/plain", "utf-8-sig", "café"),
    ("byFetch", "text/html", "utf-8", "café"),
    ("byFetch", "text/plain; charset=gbk", "utf-8", "龙井"),
    ("byFetch", "text/plain; charset=gbk", "utf-8", _TEA),
    ("byFetch", "application/json; charset=iso-8859-1", "utf-8", _TEA),
    ("byDecoder", "application/json; charset=gbk", "gbk", _TEA),
    ("byXhr", "text/plain", "utf-8", _TEA),
    ("byXhr", "text/plain; charset=unknown", "utf-8", _TEA),
    # In GBK, this character's bytes are valid UTF-8 too.
    ("byXhr", "application/json; charset=gbk", "gbk", "女"),
    ("byXhr", "application/json; charset=iso-8859-1", "latin-1", "café"),
    ("byXhr", "application/json; charset=utf-16le", "utf-16-le", "tea"),
]
_READERS = """
const byFetch = url => fetch(url).then(response => response.json());
const byDecoder = async url => JSON.parse(new TextDecoder('gbk').decode(await (await fetch(url)).arrayBuffer()));
const byXhr = url => new Promise(done => {
  const request = new XMLHttpRequest();
  request.open('GET', url);
  request.onload = () => done(JSON.parse(request.responseText));
  request.send();
});
"""


@pytest.mark.browser
def test_a_field_from_json_has_the_text_that_the_page_showed(serve, tmp_path):
    files, fields, calls = {}, {"shown": "#out"}, []
    for number, (reader, content_type, codec, name) in enumerate(_CASES):
        path = f"/api/{number}.json"
        files[path] = reply(json.dumps({"name": name}, ensure_ascii=False).encode(codec), content_type)
        fields[f"name{number}"] = {"response": path, "json": "name"}
        calls.append(f"{reader}('{path}')")
    code = f"{_READERS} Promise.all([{', '.join(calls)}]).then(all => say(all.map(data => data.name).join('|')))"
    [record] = crawl(serve(files | {"/": script(code)}), tmp_path, rules=[{"name": "r", "fields": fields}]).records
    names = [name for *_, name in _CASES]
    assert record["shown"].split("|") == names
    assert [record[f"name{number}"] for number in range(len(names))] == names
