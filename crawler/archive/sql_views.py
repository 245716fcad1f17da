"""The SQL views that show each visit with all its columns and rows, wherever those are stored."""

from sqlalchemy import Connection, Table, select

from crawler.archive import catalogue
from crawler.archive.catalogue import SPAN_COLUMNS, STORED, resolved

# A visit without spans is given one empty span. Its defaults select all the rows that the visit has stored itself.
_SPAN_DEFAULTS = ("visit.crawl_id", str(2**31 - 1), "0", "0")


def create_views(db: Connection) -> None:
    visits = select(*(resolved(name) for name in catalogue.visits.c.keys()))  # noqa: SIM118
    db.exec_driver_sql(f"CREATE VIEW visits AS {visits.compile(db)}")
    for view in catalogue.PER_VISIT:
        db.exec_driver_sql(f"CREATE VIEW {view.name} AS {_rows_query(view, db.dialect.name)}")


def _rows_query(view: Table, dialect: str) -> str:
    """The joins are written so that neither database can change their order: the visit, its spans, and their rows."""
    is_sqlite = dialect == "sqlite"
    item = "json_extract(span.value, '$[{}]')" if is_sqlite else "(span.value ->> {})"
    crawl, length, first, position = (
        f"coalesce(CAST({item.format(index)} AS bigint), {default})" for index, default in enumerate(_SPAN_DEFAULTS)
    )
    computed = {
        "crawl_id": "visit.crawl_id",
        "url_id": "visit.url_id",
        "position": f"stored.position - {first} + {position}",
        "blob": f"coalesce({item.format(4)}, stored.blob)",
    }
    columns = ", ".join(f'{computed.get(column.name, "stored." + column.name)} AS "{column.name}"' for column in view.c)
    spans = f"coalesce(visit.{SPAN_COLUMNS[view].name}, '[[]]')"
    rows = (
        f"{STORED[view].name} AS stored WHERE stored.crawl_id = {crawl} AND stored.url_id = visit.url_id "
        f"AND stored.position >= {first} AND stored.position < {first} + {length}"
    )
    if is_sqlite:
        joins = f"CROSS JOIN json_each({spans}) AS span CROSS JOIN {rows}"
    else:
        joins = f", json_array_elements({spans}) AS span, LATERAL (SELECT * FROM {rows} OFFSET 0) AS stored"
    return f"SELECT {columns} FROM stored_visits AS visit {joins}"
