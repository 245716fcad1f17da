"""The data of the demo's page of tenders: a list with tabs, a pager and dialogs, and with no links."""

from typing import Any

_PAGE_SIZE = 4
_GOODS = ("Tea tins", "Paper bags", "Drying racks", "Scales", "Kettles", "Gift boxes", "Labels", "Shelves", "Crates")
_BUYERS = ("Hangzhou depot", "Fuzhou depot", "Kunming depot", "Head office")
TENDERS: list[dict[str, Any]] = [
    {
        "code": f"T-{100 + number}",
        "title": goods,
        "status": "Open" if number <= 6 else "Awarded",
        "published": f"2025-03-{2 * number:02}",
        "buyer": _BUYERS[number % 4],
        "budget": f"¥{1500 * number:,}",
        "terms": f"{goods} are to be delivered within {10 + number} days of the award.",
    }
    for number, goods in enumerate(_GOODS, 1)
]


def answer(operation: str, query: dict[str, Any]) -> Any:
    """Return the JSON for a POST to `/api/tenders/OPERATION`."""
    if operation == "detail":
        return next((tender for tender in TENDERS if tender["code"] == query.get("code")), None)
    found = [tender for tender in TENDERS if tender["status"] == query.get("status")]
    start = (query.get("page", 1) - 1) * _PAGE_SIZE
    rows = [{name: tender[name] for name in ("code", "title", "published")} for tender in found]
    return {"rows": rows[start : start + _PAGE_SIZE], "first": start + 1, "total": len(found)}
