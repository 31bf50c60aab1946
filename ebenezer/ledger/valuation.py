"""What positions and balances are worth, on one day and day by day."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from ebenezer.ledger.lots import WIDE, ZERO, Held, Position
from ebenezer.ledger.results import Point
from ebenezer.ledger.securities import Close, Security
from ebenezer.ledger.trades import Balance

PAISA = Decimal("0.01")


def paise(amount: Decimal) -> Decimal:
    return WIDE.quantize(amount, PAISA) or ZERO * PAISA  # Never minus zero.


class Worth(NamedTuple):
    value: Decimal
    close: Close | None  # None: some or all of it counts at cost.
    stranded_since: date | None = None


def worth(security: Security, held: Held, day: date) -> Worth:
    stranded = [part for part in held.stranded if part.until <= day]
    quantity = held.quantity - sum(part.quantity for part in stranded)
    close = security.close_on(day)
    value = quantity * close.price if close else held.cost - sum(part.cost for part in stranded)
    since = None
    for until, quantity, cost in reversed(stranded):
        close, since = security.close_on(day, before=until), until
        value += quantity * close.price if close else cost
    return Worth(paise(value), close, since)


def balances_on(balances: Iterable[Balance], day: date) -> list[Balance]:
    """Each account's latest balance by `day`, from balances that come oldest first."""
    latest = {balance.account: balance for balance in balances if balance.day <= day}
    return [balance for balance in latest.values() if balance.amount]


def daily_balances(balances: Sequence[Balance], days: Iterable[date]) -> list[Decimal]:
    pending, latest = list(reversed(balances)), dict[str, Decimal]()
    total, totals = ZERO, []
    for day in days:
        while pending and pending[-1].day <= day:
            balance = pending.pop()
            total += paise(balance.amount) - latest.get(balance.account, ZERO)
            latest[balance.account] = paise(balance.amount)
        totals.append(total)
    return totals


def series(
    positions: Iterable[Position], balances: Sequence[Balance], first: date, last: date
) -> list[Point]:
    """A point for every calendar day. Each holding is rounded alone, so that holdings add up to the total."""
    count = (last - first).days + 1
    days = [first + timedelta(days=n) for n in range(count)]
    values = daily_balances(balances, days)
    costs, unpriced = [ZERO] * count, [0] * count
    quantize = WIDE.quantize
    for position in positions:
        security = position.security
        prices, end = security.daily(last, count), count
        # Bullion's past cannot be fetched. At cost, years of gain would show on the day of its first rate.
        is_bullion = position.first_trade.kind in ("gold", "silver")
        first_rate = security.close_on(security.days[0]) if is_bullion and security.days else None
        for held in reversed(position.history):
            start = max((held.day - first).days, 0)
            if held.quantity and start < end:
                quantity, cost = held.quantity, paise(held.cost)
                for n in range(start, end):
                    costs[n] += cost
                    if (price := prices[n]) and not held.stranded:
                        values[n] += quantize(quantity * price, PAISA)
                    else:
                        value, close, _ = worth(security, held, days[n])
                        values[n] += paise(quantity * first_rate.price) if first_rate else value
                        unpriced[n] += close is None
            if not (end := min(start, end)):
                break
    return [Point(day, paise(values[n]), paise(costs[n]), unpriced[n]) for n, day in enumerate(days)]
