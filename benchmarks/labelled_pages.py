"""Reads public labelled pages from a data folder, which is not part of this repository.

Each of these folders has its pages as `html/KEY.html.gz`, and their labels by KEY. Every label has the page's `url`.

    DATA/pages      WCXB: `truth.json.gz`, with `type`, `text`, `title`, `author` and `date`
    DATA/articles   Scrapinghub's article extraction benchmark: `ground-truth.json`, with `articleBody`
    DATA/products   Zyte's product extraction benchmark: `truth.json`, with lists of the right `price` and `sku`
"""

import gzip
import json
import re
import zlib
from urllib.parse import urlsplit

_LABELS = {"pages": "truth.json.gz", "articles": "ground-truth.json", "products": "truth.json"}


def labels_in(folder):
    path = folder / _LABELS[folder.name]
    return json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


def html_of(folder, key):
    return gzip.decompress((folder / f"html/{key}.html.gz").read_bytes()).decode(errors="replace")


def is_held_out(url):
    """A quarter of the sites is held out. The text model is neither trained nor tuned on them."""
    return zlib.crc32((urlsplit(url).hostname or "").removeprefix("www.").encode()) % 4 == 0


def is_held_out_from_detect(url):
    """The product detector was written without a look at this third of WCXB's sites."""
    return zlib.crc32(urlsplit(url).netloc.encode()) % 3 == 0


def words_of(text):
    return re.findall(r"\w+", text.lower())
