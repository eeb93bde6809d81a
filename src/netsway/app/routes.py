"""The requests that the page makes. None names a path: files arrive as bytes, and leave as such."""

import json
from collections.abc import Callable, Collection
from dataclasses import replace
from mimetypes import guess_type
from typing import Any, NamedTuple

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from netsway.app import guards, screens
from netsway.app.downloads import Downloads
from netsway.app.forms import wishes_from
from netsway.app.session import FitAndPlans, Session
from netsway.app.words import stage_words
from netsway.errors import NetswayError
from netsway.studies.demo import TABLE, demo_table
from netsway.workflow.project.entries import SLOTS, Entry, Slot
from netsway.workflow.project.held import HeldFile
from netsway.workflow.project.settings import changed, without_column

_SECONDS_BETWEEN_NEWS = 0.25  # How long a question about the fit waits for it to end.
REVISION = "Netsway-Revision"
OUTDATED = "Something was changed in another tab, and is now shown here. Check it, and try again."


class Asked(NamedTuple):
    session: Session
    request: Request
    body: bytes

    def among(self, known: Collection[Any]) -> Any:
        """Return the name in the path, which has to be one of `known`."""
        if (name := self.request.path_params["name"]) not in known:
            raise HTTPException(404)
        return name

    def form(self) -> dict[str, Any]:
        try:
            form = json.loads(self.body)
        except (ValueError, RecursionError):
            form = None
        if not isinstance(form, dict):
            raise HTTPException(400, "The request holds no form.")
        return form

    def entry(self, slot: Slot) -> Entry:
        if (entry := self.session.project.entries.get(slot)) is None:
            raise HTTPException(409, OUTDATED)
        return entry

    def findings(self, with_network: bool = True) -> FitAndPlans:
        findings = self.session.findings
        if findings is None or (with_network and findings.page is None):
            raise HTTPException(409, OUTDATED)
        return findings


def _shell(asked: Asked) -> Response:
    return HTMLResponse(screens.shell())


def _asset(asked: Asked) -> Response:
    make, kind = screens.ASSETS[asked.among(screens.ASSETS)]
    return Response(make(), media_type=kind)


def _screen(asked: Asked) -> dict[str, Any]:
    return screens.screen(
        asked.session, asked.among(screens.STEPS), asked.request.query_params.get("person")
    )


def _upload(asked: Asked) -> None:
    name = asked.request.query_params.get("name", "")
    asked.session.add(asked.among(SLOTS), HeldFile.named(name, asked.body))


def _remove(asked: Asked) -> None:
    if (slot := asked.among(SLOTS)) == "table":
        asked.session.start_again()
    else:
        asked.session.revise(lambda project: project.without(slot))


def _settle(asked: Asked) -> None:
    slot, form = asked.among(SLOTS), asked.form()
    entry, name, value = asked.entry(slot), str(form.get("name") or ""), form.get("value")
    if name:
        asked.session.put(slot, entry.file, changed(entry.settings, name, value))
    else:
        asked.session.put(slot, entry.file, without_column(entry.settings, str(value)))


def _demo(asked: Asked) -> None:
    asked.session.add("table", HeldFile.of_table(TABLE, demo_table()))


def _ties_in_table(asked: Asked) -> None:
    table = asked.entry("table")
    asked.session.put("ties", table.file, table.picked("sheet", "encoding", "decimal", "where"))


def _pooling(asked: Asked) -> None:
    wanted = asked.form().get("value") == "pooled"
    asked.session.revise(lambda project: replace(project, asked_to_pool=wanted))


def _progress(asked: Asked) -> dict[str, Any]:
    if (task := asked.session.fitting) is None:
        return {"running": False}
    task.wait(_SECONDS_BETWEEN_NEWS)
    return {"running": task.running, "stage": stage_words(task.stage), "share": task.share}


def _plan(asked: Asked) -> dict[str, Any]:
    """Plan again, with any of the form's `fields`, and a `wish` on someone by name or number."""
    session, findings, form = asked.session, asked.findings(), asked.form()
    job, wishes = findings.outcome.job, session.wishes
    assert job is not None and wishes is not None
    if isinstance(fields := form.get("fields"), dict):
        wishes = wishes_from(fields, job, wishes)
    name = findings.person(form["number"]) if "number" in form else form.get("name")
    try:
        if name is not None:
            wishes = wishes.with_person(job, str(name), form.get("wish"))
    except NetswayError as error:
        return screens.plans(session, findings, error)
    session.plan(findings, wishes)
    return screens.plans(session, findings)


def _keep(asked: Asked) -> dict[str, Any]:
    findings = asked.findings()
    if asked.request.method == "DELETE":
        findings.kept = None
    else:
        findings.keep()
    return screens.plans(asked.session, findings)


def _swap(asked: Asked) -> None:
    findings = asked.findings()
    if (kept := findings.kept) is not None:
        findings.keep()
        asked.session.plan(findings, kept.wishes)


def _download(asked: Asked) -> Response:
    makers = Downloads(asked.findings(with_network=False), asked.session.spell).makers()
    name = asked.among(makers)
    kind = guess_type(name)[0] or "application/octet-stream"
    return Response(
        makers[name](), 200, {"Content-Disposition": f"attachment; filename={name}"}, kind
    )


def _details(asked: Asked) -> dict[str, Any]:
    return screens.details(asked.findings(), "kept" in asked.request.query_params)


Handler = Callable[[Asked], Response | dict[str, Any] | None]


def _answer(handle: Handler, asked: Asked) -> Response:
    try:
        answer = handle(asked)
    except NetswayError as error:
        return PlainTextResponse(screens.said([error.message]).striptags(), 422)
    return answer if isinstance(answer, Response) else JSONResponse(answer or {})


def _draws(handle: Handler) -> Handler:
    """Answer between two changes, and tell the tab which state it then shows."""

    def in_turn(asked: Asked) -> Response:
        with asked.session.turn:
            response = _answer(handle, asked)
            response.headers[REVISION] = str(asked.session.revision)
        return response

    return in_turn


def _as_shown(handle: Handler) -> Handler:
    """Refuse a tab that shows an earlier state, since it would act on what it cannot see."""

    def checked(asked: Asked) -> Response | dict[str, Any] | None:
        present = str(asked.session.revision)
        if asked.request.headers.get(REVISION, present) != present:
            raise HTTPException(409, OUTDATED)
        return handle(asked)

    return checked


def _changes(handle: Handler) -> Handler:
    def counted(asked: Asked) -> Response:
        response = _answer(handle, asked)
        asked.session.revision += 1
        return response

    return _draws(_as_shown(counted))


ROUTES: list[tuple[str, str, Handler]] = [
    ("GET", "/", _shell),
    ("GET", "/assets/{name}", _asset),
    ("GET", "/screens/{name}", _draws(_screen)),
    ("GET", "/unchanged", _as_shown(lambda _: None)),
    ("PUT", "/files/{name}", _changes(_upload)),
    ("PATCH", "/files/{name}", _changes(_settle)),
    ("DELETE", "/files/{name}", _changes(_remove)),
    ("POST", "/demo", _changes(_demo)),
    ("POST", "/ties-in-table", _changes(_ties_in_table)),
    ("POST", "/pooling", _changes(_pooling)),
    ("POST", "/fit", _changes(lambda asked: asked.session.fit())),
    ("GET", "/fit", _progress),
    ("DELETE", "/fit", lambda asked: asked.session.cancel()),
    ("GET", "/evidence", _as_shown(lambda asked: screens.evidence(asked.findings()))),
    ("POST", "/plan", _changes(_plan)),
    ("GET", "/details", _details),
    ("POST", "/kept", _changes(_keep)),
    ("DELETE", "/kept", _changes(_keep)),
    ("POST", "/swap", _changes(_swap)),
    ("GET", "/downloads/{name}", _as_shown(_download)),
    ("POST", "/close", lambda asked: asked.session.closed.set()),
]


def application(session: Session, key: str) -> Starlette:
    def route(method: str, path: str, handle: Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            most = guards.MOST_UPLOAD if method == "PUT" else guards.MOST_FORM
            asked = Asked(session, request, await guards.limited_body(request, most))
            return await run_in_threadpool(_answer, handle, asked)

        return Route(path, endpoint, methods=[method])

    return Starlette(routes=[Mount(f"/{key}", routes=[route(*each) for each in ROUTES])])
