"""Reading Content-Type and Content-Disposition. `headers` has lower-case names, as an archive stores them."""

from email.message import Message
from urllib.parse import unquote


def media_type(headers: dict[str, str]) -> str:
    """Return the type without its parameters, such as `text/html`, or an empty string."""
    return headers.get("content-type", "").partition(";")[0].strip().lower()


def is_text(media_type: str) -> bool:
    return media_type.startswith("text/") or media_type.endswith(("json", "xml", "script"))


def charset_label(headers: dict[str, str]) -> str | None:
    return _parsed(headers, "content-type").get_content_charset()


def is_attachment(headers: dict[str, str]) -> bool:
    disposition = _parsed(headers, "content-disposition").get_content_disposition() or ""
    # Text may follow the word, if the server repeated the header or left out the semicolon.
    return disposition.startswith("attachment")


def file_name(headers: dict[str, str]) -> str | None:
    """Return the name that the server suggests for a download. Many servers percent-encode it, as browsers allow."""
    name = _parsed(headers, "content-disposition").get_filename()
    return unquote(name) if name else None


def _parsed(headers: dict[str, str], name: str) -> Message:
    message = Message()
    if name in headers:
        message[name] = headers[name]
    return message
