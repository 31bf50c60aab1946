"""The owner's pages."""

from typing import Literal, get_args

from fastapi import APIRouter, Depends, Response

from contracts.catalogue import JOBS
from contracts.http_call import Method
from ebenezer.desk.connections import load_connections
from ebenezer.desk.health import load_health
from services.coordinator.access import members
from services.coordinator.api import chains, portfolios, probes, runs, schedules, settings
from services.coordinator.api.deps import Db, Id, Who, only_owner
from services.coordinator.api.paging import Window
from services.coordinator.api.schedule_views import describe
from services.coordinator.engine.plans import known_jobs
from services.coordinator.pages import store
from services.coordinator.pages.board import rows_for, with_progress
from services.coordinator.pages.frame import Anywhere, Cursor, Search
from services.coordinator.problems import Problem
from services.coordinator.schedules import PER_PORTFOLIO

router = APIRouter(prefix="/admin", dependencies=[Depends(only_owner)])

_CHOICES = Window(20)

Show = Literal["all", "unsuccessful"]
_STATUSES = {"all": None, "unsuccessful": runs.UNSUCCESSFUL}


@router.get("")
async def every_schedule(
    frame: Anywhere, who: Who, db: Db, search: Search = "", cursor: Cursor = None, own: Cursor = None
) -> Response:
    shared = await schedules.list_schedules(who, db, Window(40, own), portfolio=0)
    found = await portfolios.list_portfolios(who, db, Window(10, cursor), search=search)
    theirs = [f"{chain}:{portfolio.id}" for portfolio in found.items for chain in PER_PORTFOLIO]
    return await frame.show(
        "admin/schedules.html",
        shared=await with_progress(db, shared.items),
        clock_is_running=(await probes.get_clock(who, db)).running,
        more_shared=shared.next,
        theirs=await rows_for(db, *theirs),
        found=found,
    )


@router.get("/schedules/{schedule_id:path}")
async def one_schedule(
    schedule_id: schedules.ScheduleId,
    frame: Anywhere,
    who: Who,
    db: Db,
    show: Show = "all",
    cursor: Cursor = None,
) -> Response:
    return await frame.show(
        "admin/schedule.html",
        rows=await with_progress(db, [await schedules.get_schedule(schedule_id, db)]),
        runs=await runs.list_runs(who, db, Window(25, cursor), schedule_id, _STATUSES[show]),
        show=show,
    )


@router.get("/runs")
async def history(frame: Anywhere, who: Who, db: Db, show: Show = "all", cursor: Cursor = None) -> Response:
    found = await runs.list_runs(who, db, Window(50, cursor), status=_STATUSES[show])
    described = await describe(db, list({run.schedule for run in found.items}))
    whose = {schedule.id: schedule.portfolio_name for schedule in described}
    return await frame.show("admin/runs.html", runs=found, whose=whose, show=show)


@router.get("/chain")
async def edit_chain(name: chains.ChainName, frame: Anywhere, db: Db) -> Response:
    """The name comes first, so that a new chain cannot overwrite an old one unseen."""
    try:
        chain = await chains.get_chain(name, db)
    except Problem:
        chain = None
    jobs = await known_jobs(db)
    return await frame.show(
        "admin/chain.html",
        name=name,
        chain=chain,
        jobs=jobs,
        own_jobs=[job for job in jobs if job not in JOBS],
        methods=[(method, method) for method in get_args(Method)],
    )


@router.get("/prices")
async def prices(frame: Anywhere, db: Db) -> Response:
    return await frame.show(
        "admin/prices.html",
        settings=await settings.get_settings(db),
        rows=await rows_for(db, "prices", "crypto", "late-prices", "import"),
        stored={row["source"]: row for row in await db.fetch(store.STORED_PRICES)},
    )


@router.get("/health")
async def health(frame: Anywhere, db: Db) -> Response:
    return await frame.show(
        "admin/health.html", rows=await rows_for(db, "health"), sources=await load_health(db)
    )


@router.get("/connections")
async def connections(frame: Anywhere, db: Db) -> Response:
    links = await load_connections(db)
    tests = {test.id: test.last_run for test in await describe(db, [link.test_schedule for link in links])}
    said = {
        test: [step.message for step in (await runs.list_steps(run.id, db, Window(1))).items if step.message]
        for test, run in tests.items()
        if run
    }
    return await frame.show("admin/connections.html", links=links, tests=tests, said=said)


@router.get("/people")
async def people(frame: Anywhere, who: Who, db: Db, cursor: Cursor = None) -> Response:
    found = await members.list_members(db, Window(25, cursor))
    named = [portfolio for member in found.items for portfolio in member.portfolios[:3]]
    return await frame.show(
        "admin/people.html",
        found=found,
        names={row["id"]: row["name"] for row in await db.fetch(store.NAMES, named)},
        choices=await portfolios.list_portfolios(who, db, _CHOICES),
    )


@router.get("/people/{member_id}")
async def person(member_id: Id, frame: Anywhere, who: Who, db: Db, search: Search = "") -> Response:
    member = await members.get_member(member_id, db)
    return await frame.show(
        "admin/member.html",
        member=member,
        shared=[portfolios.Portfolio(**row) for row in await db.fetch(store.NAMES, member.portfolios)],
        choices=await portfolios.list_portfolios(who, db, _CHOICES, search=search),
    )


@router.get("/dead-letters")
async def dead_letters(frame: Anywhere, who: Who, db: Db, cursor: Cursor = None) -> Response:
    found = await probes.list_dead_letters(who, db, Window(25, cursor))
    return await frame.show("admin/dead_letters.html", found=found)
