"""Scores main text, metadata and `detect: product` on public labelled pages.

    python -m benchmarks.extraction DATA [text] [news] [products] [--trafilatura | --command CRAWLER]

`labelled_pages.py` describes DATA. The pages are served on loopback and crawled with `render: http`. Everything that
they refer to is blocked. `--trafilatura` scores that library instead, after `pip install trafilatura`.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
import threading
from collections import Counter, defaultdict
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import mean

from benchmarks.labelled_pages import html_of, is_held_out, is_held_out_from_detect, labels_in, words_of

# How many pages of each type WCXB's test set has, by the notes of its release 1.0.
TEST_SET = {
    "article": 257, "service": 59, "forum": 51, "documentation": 42, "listing": 40, "collection": 34, "product": 28,
}  # fmt: skip


class _Pages(SimpleHTTPRequestHandler):
    def guess_type(self, path):
        return "text/html; charset=utf-8"

    def log_message(self, *_):
        pass


def crawled_rows(command, folder, keys, table="text", rules=()):
    """Crawl the pages, and return the rows of an exported table by their keys."""
    with tempfile.TemporaryDirectory() as scratch:
        site, config, archive = (Path(scratch, name) for name in ("site", "site.yaml", "archive"))
        site.mkdir()
        for key in keys:
            (site / key).write_text(html_of(folder, key), encoding="utf-8")
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Pages, directory=site)) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            config.write_text(json.dumps({
                "seeds": [f"http://127.0.0.1:{server.server_port}/{key}" for key in keys],
                "render": "http", "scope": {"max_depth": 0}, "politeness": {"delay": 0, "per_host": 4},
                "snapshot": {"assets": False}, "browser": {"block": ["*"]}, "rules": rules,
            }))  # fmt: skip
            subprocess.run([*command, "run", config, "--out", archive], check=True, capture_output=True)
            server.shutdown()
        lines = subprocess.run([*command, "export", archive, table], check=True, capture_output=True).stdout
    rows = map(json.loads, lines.splitlines())
    return defaultdict(dict, {(row.get("_url") or row["url"]).rpartition("/")[2]: row for row in rows})


def trafilatura_rows(folder, keys):
    import trafilatura

    rows = {}
    for key in keys:
        found = json.loads(trafilatura.extract(html_of(folder, key), output_format="json", with_metadata=True) or "{}")
        rows[key] = {
            "text": f"{found.get('text') or ''}\n{found.get('comments') or ''}",
            "headline": found.get("title"),
            "author": found.get("author"),
            "published": found.get("date"),
        }
    return rows


def word_f1(found, wanted):
    a, b = Counter(words_of(found or "")), Counter(words_of(wanted))
    return 2 * (a & b).total() / (a.total() + b.total()) if a or b else 1.0


def score_text(data, read):
    pages = {key: page for key, page in labels_in(data / "pages").items() if is_held_out(page["url"])}
    rows, scores = read(data / "pages", pages), defaultdict(list)
    for key, page in pages.items():
        row, kind = rows[key], page["type"]
        scores["text"].append((kind, word_f1(row.get("text"), page["text"])))
        if page["title"]:
            scores["headline"].append((kind, word_f1(row.get("headline", row.get("title")), page["title"]) >= 0.9))
        if page["author"]:
            scores["author"].append((kind, word_f1(row.get("author"), page["author"]) >= 0.8))
        if page["date"]:
            scores["published"].append((kind, (row.get("published") or "")[:10] == page["date"]))
    for name, values in scores.items():
        print(f"{name}: {mean(value for _, value in values):.3f} on {len(values)} pages")
        if name in ("text", "headline"):
            by_type = {kind: mean(value for own, value in values if own == kind) for kind in TEST_SET}
            weighted = sum(TEST_SET[kind] * value for kind, value in by_type.items()) / sum(TEST_SET.values())
            print(f"  {weighted:.3f} with the test set's mix of types")
            print("  " + ", ".join(f"{kind} {value:.3f}" for kind, value in by_type.items()))


def shingles_of(text):
    words = re.findall(r"\w+", text or "")
    return Counter(tuple(words[start : start + 4]) for start in range(max(len(words) - 3, bool(words))))


def score_news(data, read):
    """This is the benchmark's own method: the F1 of the mean precision and the mean recall of four-word shingles."""
    pages = {key: page for key, page in labels_in(data / "articles").items() if is_held_out(page["url"])}
    rows = read(data / "articles", pages)
    pairs = [(shingles_of(rows[key].get("text")), shingles_of(page["articleBody"])) for key, page in pages.items()]
    precision = mean((found & wanted).total() / found.total() for found, wanted in pairs if found)
    recall = mean((found & wanted).total() / wanted.total() for found, wanted in pairs if wanted)
    print(f"news: {2 * precision * recall / (precision + recall):.3f} on {len(pages)} pages")


def score_products(data, read):
    rules = [{"name": "product", "detect": "product"}]
    pages = labels_in(data / "products")
    rows = read(data / "products", pages, "records", rules)
    for name, convert in (("price", float), ("sku", str)):
        pairs = [(rows[key].get(name), [*map(convert, page.get(name, ()))]) for key, page in pages.items()]
        right = sum(found in wanted for found, wanted in pairs)
        total = sum((found is not None) + bool(wanted) for found, wanted in pairs)
        print(f"{name}: F1 {2 * right / total:.3f} on {len(pages)} pages")
    pages = {key: page for key, page in labels_in(data / "pages").items() if is_held_out_from_detect(page["url"])}
    rows = read(data / "pages", pages, "records", rules)
    for name, is_product in (("product", True), ("other", False)):
        keys = [key for key, page in pages.items() if (page["type"] == "product") == is_product]
        print(f"{sum(bool(rows[key]) for key in keys)} of WCXB's {len(keys)} {name} pages gave a record")


def main():
    parts = {"text": score_text, "news": score_news, "products": score_products}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help="default: all")
    parser.add_argument("--trafilatura", action="store_true")
    parser.add_argument("--command", type=shlex.split, default=[sys.executable, "-m", "crawler"])
    options = parser.parse_args()
    if options.trafilatura:
        del parts["products"]
    if unknown := set(options.parts) - set(parts):
        parser.error(f"cannot score {unknown.pop()}; choose from {', '.join(parts)}")
    read = trafilatura_rows if options.trafilatura else partial(crawled_rows, options.command)
    for name in options.parts or parts:
        parts[name](options.data, read)


if __name__ == "__main__":
    main()
