from typing import Any

from django.http import HttpResponse
from ninja import Query, Router

from orchestration.formats.spreadsheet import csv_text
from orchestration.queries.insights import Question, Table, columns, report

from .auth import Call

router = Router(tags=["insights"])
CSV = {"responses": {200: {"description": "One table", "content": {"text/csv": {}}}}}


@router.get("/insights", response=dict[str, Any])
def get_insights(request: Call, asked: Query[Question]) -> Any:
    """How each agent and model has done, in total, by week and by cycle. What is not known is null."""
    return report(request.auth, asked)


@router.get("/insights.csv", openapi_extra=CSV)
def get_insights_csv(request: Call, asked: Query[Question], table: Table = "writers") -> HttpResponse:
    """One of the same tables for a spreadsheet. Text that would run as a formula begins with an apostrophe."""
    text = csv_text(columns(table, asked.by), report(request.auth, asked, with_cycles=table == "cycles")[table])
    headers = {"Content-Disposition": f'attachment; filename="insights-{table}.csv"'}
    # Without the byte order mark, Excel takes UTF-8 for a local code page.
    return HttpResponse(text.encode("utf-8-sig"), content_type="text/csv; charset=utf-8", headers=headers)
