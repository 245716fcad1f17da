"""The child process that parses one file.

It reads the file's bytes from stdin and writes JSON to stdout. Its arguments are the time limit in seconds and the
formats to try.
"""

import faulthandler
import json
import sys
from typing import Any


def _pdf(data: bytes) -> dict[str, str]:
    import pypdfium2

    document = pypdfium2.PdfDocument(data)
    pages = []
    for page in document:
        # PDFium writes these characters in place of a hyphen at the end of a line.
        pages.append(page.get_textpage().get_text_bounded().replace("\x02", "").replace("\ufffe", ""))
        page.close()
    return {"title": document.get_metadata_value("Title"), "text": "\n\n".join(pages)}


def _office(data: bytes, kind: Any) -> dict[str, str]:
    from office_oxide import Document

    document = Document.from_bytes(data, kind)
    return {"text": document.plain_text(), "markdown": document.to_markdown()}


def _parse(data: bytes, kinds: list[str]) -> dict[str, str]:
    errors = []
    for kind in kinds:
        try:
            return {"kind": kind, **(_pdf(data) if kind == "pdf" else _office(data, kind))}
        except Exception as error:
            needs_password = "password" in str(error).lower() or "encrypted" in str(error).lower()
            errors.append("the file needs a password" if needs_password else f"a damaged {kind.upper()}: {error}")
    return {"error": errors[0][:300]}


if __name__ == "__main__":
    # This ends the process after the time limit, even if the parent process was killed.
    faulthandler.dump_traceback_later(float(sys.argv[1]) + 5, exit=True)
    output = json.dumps(_parse(sys.stdin.buffer.read(), sys.argv[2:]), ensure_ascii=False)
    sys.stdout.buffer.write(output.encode(errors="replace"))
