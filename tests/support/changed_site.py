"""A site that changes between two crawls."""

from tests.support.crawls import crawl
from tests.support.server import links, text

RULES = [
    {
        "name": "tea",
        "each": "li",
        "key": "sku",
        "fields": {"sku": {"attr": "id"}, "price": {"css": "b", "type": "price"}},
    },
    {"name": "all", "gone_if": ".sold"},
]


def teas(**prices):
    return "".join(f"<li id={sku}><b>¥{price}</b>" for sku, price in prices.items())


def crawl_before_and_after(serve, folder):
    """Crawls a site, changes it and crawls it again. Returns the site, the second `Result` and the config."""
    site = serve({
        "/": links("/1", "/2", "/text", "/clock", "/gone", "/sold", "/down", "/orphan"), "/1": teas(a=1, b=2, c=3), "/2": teas(d=4),
        "/text": "<p>one<p>two", "/clock": "<p>now <time>1</time>", "/down": teas(z=9), "*": "<p>leaf",
    })  # fmt: skip
    config = {
        "render": "http",
        "rules": RULES,
        "diff": {"ignore": "time"},
        "politeness": {"retries": 0},
        "refresh": True,
    }
    crawl(site, folder, **config)
    site.files |= {
        "/": links("/1", "/2", "/new"), "/1": teas(a=1), "/2": teas(b=5, d=4, e=6), "/text": "<p>one<p>three", "/clock": "<p>now <time>2</time>",
        "/gone": text("", status=410), "/sold": "<p class=sold>", "/down": text("", status=500),
    }  # fmt: skip
    return site, crawl(site, folder, **config), config
