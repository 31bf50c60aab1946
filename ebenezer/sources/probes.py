"""Every source's health check. A probe returns what it saw, or raises `SourceError`."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial

from ebenezer.runtime.settings import Settings
from ebenezer.sources import amfi, bse, coingecko, filings, google_news, indices, metals, model, nse
from ebenezer.sources.fetcher import Fetcher

Probe = Callable[[Fetcher, datetime], Awaitable[str]]


def all_of(settings: Settings) -> dict[str, Probe]:
    key = settings.coingecko_key.get_secret_value() if settings.coingecko_key else None
    probes: dict[str, Probe] = {
        nse.NSE.name: nse.probe,
        bse.BSE.name: bse.probe,
        indices.INDICES.name: indices.probe,
        amfi.AMFI.name: amfi.probe,
        coingecko.NAME: partial(coingecko.probe, key=key),
        metals.NAME: metals.probe,
        google_news.GOOGLE.name: google_news.probe,
        filings.FILINGS.name: filings.probe,
    }
    if named := model.Model.named_in(settings):
        probes[model.NAME] = named.probe
    return probes
