"""Finds the assets for each part of a long list. A part holds only the responses that were loaded since the last."""

from collections import deque
from collections.abc import Iterable, Iterator

from crawler.model import Fetched, Response
from crawler.rules.loaded_responses import LoadedResponses

# A page may show an image again without loading it again. Keeping every image would need unbounded memory.
_MAX_EARLIER_IMAGES = 300


def with_loaded_responses(parts: Iterable[Fetched]) -> Iterator[tuple[Fetched, LoadedResponses]]:
    lasting: dict[str, Response] = {}
    images: deque[Response] = deque(maxlen=_MAX_EARLIER_IMAGES)
    for number, part in enumerate(parts):
        yield part, LoadedResponses((*lasting.values(), *images, *part.responses))
        for response in part.responses:
            if number == 0 or response.kind in ("Stylesheet", "Font"):
                lasting[response.url] = response
            elif response.kind == "Image":
                images.append(response)
