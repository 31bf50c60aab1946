"""Each company's stories, from Google News and from BSE."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from ebenezer.ledger.results import Company
from ebenezer.runtime.jobs import Step
from ebenezer.sources import filings, google_news
from ebenezer.sources.fetcher import Fetcher
from ebenezer.sources.stories import Story
from services.news import headlines, store
from services.news.errands import Errand

# More than any portfolio can ask for, with room for repeats.
MOST_READ = 200


def fetches(step: Step[Any], companies: Sequence[Company], days: int) -> list[Errand]:
    errands = []
    for company in companies:
        # Until the exchange's list is stored, a name may be only the ISIN, which finds nothing.
        if company.name != company.isin:
            run = partial(_fetch, step, company, "google", days)
            errands.append(Errand(f"google:{company.isin}", google_news.GOOGLE.name, company.name, run, days))
        if company.bse_code:
            run = partial(_fetch, step, company, "bse", days)
            errands.append(Errand(f"bse:{company.isin}", filings.FILINGS.name, company.name, run, days))
    return errands


async def _fetch(step: Step[Any], company: Company, source: str, days: int) -> None:
    async with Fetcher(step.settings.sources_url) as web:
        if source == "google":
            fetched = await google_news.stories(web, company.name, step.now, days)
        else:
            fetched = await filings.stories(web, company.bse_code or "", step.now, days)
    if not fetched:
        return
    since = step.now - timedelta(days=days) - headlines.REPEATS_WITHIN
    known = [Story(*row) for row in await step.db.fetch(store.KNOWN_STORIES, company.isin, source, since)]
    if new := await asyncio.to_thread(headlines.unseen, fetched[:MOST_READ], known, company.name):
        columns = list(zip(*new, strict=True))
        await step.write(
            lambda db: db.execute(store.ADD_STORIES, company.isin, source, company.name, *columns)
        )
