"""The reports service: each portfolio's report, by email."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import NamedTuple

from ebenezer.desk.connections import announce
from ebenezer.desk.together import Together
from ebenezer.figures.read import load_figures
from ebenezer.ledger.results import Figures
from ebenezer.report.load import NoPortfolio, load_report
from ebenezer.report.render import Mail, render
from ebenezer.runtime.context import Context, Service
from ebenezer.runtime.jobs import Outcome, Passing, Permanent, Skipped, Step, Warned, job
from ebenezer.runtime.settings import Settings
from ebenezer.words import counted
from services.reports import store
from services.reports.delivery import Fate, deliver, settled_before
from services.reports.postbox import Postbox

NO_SERVER = "No mail server is connected: set EBENEZER_SMTP_URL"
TEST_MAIL = Mail("A test from Ebenezer", "", "Mail works. Reports will come from this address.\n")
_TROUBLE = {
    "refused": "{address} was refused ({detail})",
    "deferred": "{address} was put off ({detail})",
    "unknown": "Delivery to {address} is unknown, and will not be tried again ({detail})",
}


class Desk(NamedTuple):
    postbox: Postbox | None
    figures: Together[Figures]


def check(settings: Settings) -> None:
    Postbox.named_in(settings)


@asynccontextmanager
async def lifespan(context: Context) -> AsyncIterator[Desk]:
    postbox = Postbox.named_in(context.settings)
    target = f"{postbox.host}:{postbox.port}, from {postbox.sender.addr_spec}" if postbox else None
    await announce(context.db, "mail", target)
    yield Desk(postbox, Together(context.db, load_figures))


@job("report")
async def report(step: Step[Desk]) -> Outcome:
    if (postbox := step.resources.postbox) is None:
        return Skipped(NO_SERVER)
    listed = await step.db.fetchval(store.ADDRESSES, step.portfolio_id) or ()
    addresses = {address.lower(): address for address in listed}
    if not addresses:
        return Skipped("The portfolio has no address to send its report to")
    fates = await settled_before(step)
    if owed := [address for key, address in addresses.items() if key not in fates]:
        figures = await step.resources.figures.get(step.portfolio_id, step.today)
        try:
            mail = render(await load_report(step.db, step.portfolio_id, step.now, step.settings, figures))
        except NoPortfolio as gone:
            return Skipped(str(gone))
        fates |= await deliver(step, postbox, mail, owed)
    step.save(store.PRUNE, step.portfolio_id, step.settings.history_days, step.key)
    return _outcome({address: fates[key] for key, address in addresses.items()}, tried=bool(owed))


def _outcome(fates: Mapping[str, Fate], *, tried: bool) -> Outcome:
    sent = sum(fate.status == "sent" for fate in fates.values())
    if sent == len(fates):
        return f"Sent to {counted(sent, 'address', 'addresses')}"
    troubles = [
        _TROUBLE[fate.status].format(address=address, detail=fate.detail)
        for address, fate in fates.items()
        if fate.status != "sent"
    ]
    message = ". ".join(troubles + [f"Sent to {counted(sent, 'other')}"] * bool(sent))
    if any(fate.status == "deferred" for fate in fates.values()):
        raise Passing(message)
    if tried and not sent:  # A failure, so that the owner is alerted.
        raise Permanent(message)
    return Warned(message)


@job("test-mail")
async def test_mail(step: Step[Desk]) -> Outcome:
    if (postbox := step.resources.postbox) is None:
        raise Permanent(NO_SERVER)
    address = postbox.sender.addr_spec
    async with postbox.session() as smtp:
        await smtp.rcpt(address)
        await smtp.data(postbox.letter(TEST_MAIL, [address], step.key, step.now))
    return f"{postbox.host} took a test mail for {address}"


service = Service(jobs=[report, test_mail], lifespan=lifespan, check=check)
