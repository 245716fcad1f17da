"""The rows of the records table as a file."""

import io
from dataclasses import replace

from aiohttp import web

from crawler.errors import ConfigError
from crawler.export.tables import records_table, write_csv
from crawler.export.xlsx import write_xlsx
from crawler.viewer.record_query import RecordQuery
from crawler.viewer.request_context import RequestContext, download_header

_DOWNLOAD_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def download(context: RequestContext) -> web.Response:
    """The file is the one that `export records` writes with the same rule, filters and order."""
    query, file_format = RecordQuery(context), context.text("format") or "csv"
    if file_format not in _DOWNLOAD_TYPES:
        raise ConfigError(f"Records download as {' or '.join(_DOWNLOAD_TYPES)}, and not as {file_format}.")
    if errors := query.selection.filter.errors:
        raise ConfigError(" ".join(errors.values()))
    rows, name = query.sorted(), query.rule or "records"
    whole = records_table([context.archive.for_crawl(row.id) for row in context.archive.crawls()], query.rule or None)
    columns = tuple(dict.fromkeys([*whole.first_columns, *query.all.names]))
    selected = replace(whole, name=name, rows=lambda: iter(rows), first_columns=columns, has_further_columns=False)
    file = io.BytesIO()
    if file_format == "xlsx":
        write_xlsx([selected], file, lambda message: None)
    else:
        text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace", newline="")
        write_csv(selected, text)
        text.detach()
    headers = download_header(f"{name}.{file_format}")
    return web.Response(body=file.getvalue(), content_type=_DOWNLOAD_TYPES[file_format], headers=headers)
