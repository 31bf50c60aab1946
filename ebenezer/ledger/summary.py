"""A portfolio's figures for one day."""

from bisect import bisect_right
from calendar import SATURDAY
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from ebenezer.ledger import returns
from ebenezer.ledger.flags import flags_of, plain
from ebenezer.ledger.identity import ISIN
from ebenezer.ledger.lots import ZERO, Position
from ebenezer.ledger.results import Change, Comparison, Figures, Holding, KindTotal
from ebenezer.ledger.securities import EXCHANGES
from ebenezer.ledger.trades import Balance
from ebenezer.ledger.valuation import balances_on, paise, worth

MOVERS = 5
# With more of the value at cost than this, a return would mostly measure what has no price.
MOST_AT_COST = Decimal("0.1")
LABELS = {
    "share": "Shares and ETFs",
    "fund": "Mutual funds",
    "bond": "Bonds",
    "coin": "Coins",
    "gold": "Gold",
    "silver": "Silver",
    "balance": "Balances",
    "owed": "Owed",
}


class Move(NamedTuple):
    amount: Decimal
    at_stake: Decimal  # The value at the start, and what was bought since.


def percent_of(part: Decimal, whole: Decimal) -> Decimal | None:
    return paise(part * 100 / whole) if whole > 0 else None


def market_days(positions: Sequence[Position], today: date) -> tuple[date, date] | None:
    """The last two days with prices: the exchanges' days if anything listed is held, else any."""
    listed, others = set[date](), set[date]()
    for position in positions:
        security = position.security
        end = bisect_right(security.days, today)
        for close in security.closes[max(end - 4, 0) : end]:
            if not (position.quantity or position.held_on(close.day - timedelta(days=1)).quantity):
                continue
            if close.source in EXCHANGES:
                listed.add(close.day)
            elif close.source != "amfi" or close.day.weekday() < SATURDAY:  # Liquid funds never rest.
                others.add(close.day)
    # A suspended share must not pin the market day to the day that it last traded.
    current = listed and max(others | listed) - max(listed) <= returns.SHUT
    days = sorted(listed if current else others)[-2:]
    return (days[0], days[1]) if len(days) == 2 and days[1] - days[0] <= returns.SHUT else None


def move_of(position: Position, start: date, end: date) -> Move | None:
    """What prices did to a position from one day's end to another's; None where they cannot say."""
    security, held = position.security, position.held_on(start)
    flows = [flow for flow in position.flows if start < flow.day <= end]
    if not (held.quantity or flows):
        return None
    before, after = worth(security, held, start), worth(security, position.held_on(end), end)
    if after.close is None or after.close.day <= start:
        return None
    if held.quantity and (before.close is None or start - before.close.day > returns.SHUT):
        return None
    amounts = [returns.amount_of(flow, position) or ZERO for flow in flows]
    bought = sum(amount for amount in amounts if amount > 0)
    return Move(paise(after.value - before.value - sum(amounts)), before.value + bought)


def holding_of(position: Position, move: Move | None, today: date) -> Holding:
    security, trade = position.security, position.first_trade
    identity = security.identity
    now = worth(security, position.held_on(today), today)
    close = now.close
    names = (*([close.instrument] if close else []), trade.instrument, *identity.instruments[::-1])
    isin = next((name for name in names if ISIN.fullmatch(name)), None)
    symbol = identity.symbol or trade.symbol
    cost, gain = paise(position.cost), None
    if close and (costed := position.quantity - position.uncosted):
        gain = paise(now.value * costed / position.quantity) - cost
    return Holding(
        kind=trade.kind,
        isin=isin,
        symbol=symbol,
        name=identity.name or trade.name or symbol or trade.instrument,
        quantity=plain(position.quantity),
        cost=cost,
        cost_with_charges=paise(position.cost + position.charges),
        price=_shown_price(close.price) if close else None,
        price_date=close.day if close else None,
        price_source=close.source if close else None,
        value=now.value,
        gain=gain,
        gain_percent=None if gain is None else percent_of(gain, cost),
        change=move.amount if move else None,
        change_percent=percent_of(*move) if move else None,
        flags=tuple(flags_of(position, now, today)),
    )


def _shown_price(price: Decimal) -> Decimal:
    """At least to the paisa; a price restated for a bonus may not divide, and is cut to twelve digits."""
    price = plain(Decimal(f"{price:.12g}"))
    return paise(price) if price == paise(price) else price


def kinds_of(holdings: Sequence[Holding], balances: Sequence[Balance]) -> tuple[KindTotal, ...]:
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for holding in holdings:
        totals[holding.kind] += holding.value
    for balance in balances:
        totals["balance" if balance.amount > 0 else "owed"] += paise(balance.amount)
    owned = sum((value for value in totals.values() if value > 0), ZERO)
    return tuple(
        KindTotal(kind, LABELS[kind], value, percent_of(value, owned) if value > 0 else None)
        for kind, value in sorted(totals.items(), key=lambda total: -total[1])
        if value
    )


def figures_of(
    positions: Sequence[Position], balances: Sequence[Balance], index: returns.Index, today: date
) -> Figures:
    days = market_days(positions, today)
    moves = [move_of(position, *days) if days else None for position in positions]
    shown = [
        (holding_of(position, move, today), move)
        for position, move in zip(positions, moves, strict=True)
        if position.quantity or position.oversold
    ]
    holdings = sorted((holding for holding, _ in shown), key=lambda holding: (-holding.value, holding.name))
    balances = balances_on(balances, today)
    value = paise(sum((holding.value for holding in holdings), ZERO))
    cost = paise(sum((holding.cost for holding in holdings), ZERO))
    gain = paise(sum((holding.gain or ZERO for holding in holdings), ZERO))
    net_worth = value + sum(paise(balance.amount) for balance in balances)
    priced_on = max((h.price_date for h in holdings if h.price_date and h.quantity), default=None)

    change = None
    if days and any(moves):
        amount = sum((move.amount for move in moves if move), ZERO)
        # Of what there was at the start, so that a large sale does not swell the percentage.
        unmoved = net_worth - sum(holding.value for holding, move in shown if move)
        at_stake = unmoved + sum(move.at_stake for move in moves if move)
        change = Change(days[1], days[0], amount, percent_of(amount, at_stake))

    at_cost = sum(holding.value for holding in holdings if holding.price is None)
    flows = returns.money_in(positions) if at_cost <= value * MOST_AT_COST else None
    comparison = None
    if flows and (instead := returns.in_index(flows, index, [today])[0]) is not None:
        instead = paise(instead)
        comparison = Comparison(index.name, instead, value - instead, returns.xirr(flows, instead, today))

    movers = sorted((h for h in holdings if h.change), key=lambda holding: -abs(holding.change or ZERO))
    return Figures(
        day=today,
        net_worth=net_worth,
        value=value,
        cost=cost,
        gain=gain,
        gain_percent=percent_of(gain, cost),
        priced_on=priced_on,
        change=change,
        xirr=returns.xirr(flows, value, today) if flows else None,
        index=comparison,
        holdings=tuple(holdings),
        balances=tuple(balances),
        kinds=kinds_of(holdings, balances),
        movers=tuple(movers[:MOVERS]),
    )
