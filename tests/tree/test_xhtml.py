"""XHTML that is read without a browser."""

from crawler.fetch.http.served_html import parse_document
from crawler.model import Response


def parsed(markup):
    response = Response("http://a/", 200, {"content-type": "application/xhtml+xml"}, "Document", markup.encode())
    return parse_document(response, response.url, 50).root


def test_xhtml_is_read_as_xml():
    root = parsed(
        '<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Strict//EN" "strict.dtd">'
        '<html xmlns="http://www.w3.org/1999/xhtml" xml:lang="fr"><head><title>Caf&eacute;</title><base href="/b/"/>'
        '<script src="a.js"/></head><body><div/><!-- c --><p _url="x">a&amp;&unknown;<![CDATA[<b>&nbsp;]]></p>'
        '<input type="password" value="secret"/></body></html>'
    )
    assert (root.get("_title"), root.get("_base"), root.get("xmlU00003Alang")) == ("Café", "http://a/b/", "fr")
    assert root.findtext("body/p") == "a&<b>&nbsp;"
    assert root.find("body/p").get("_url") is None and root.find("body/input").get("value") is None


def test_malformed_xhtml_is_read_as_html():
    assert [p.text for p in parsed("<html><body><p>a & b<p>c").iter("p")] == ["a & b", "c"]
