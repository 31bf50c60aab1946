"""Short ways to write trades and markets."""

from datetime import date
from decimal import Decimal
from fractions import Fraction

from ebenezer.ledger.identity import Identity
from ebenezer.ledger.lots import Position
from ebenezer.ledger.returns import Index
from ebenezer.ledger.securities import Action, Close, Security
from ebenezer.ledger.summary import figures_of
from ebenezer.ledger.trades import Trade

OLD, NEW = "INE811A01020", "INE811A01038"
ALWAYS = (date.min, date.max)


def day(text):
    """A date; without a year, in 2026."""
    return date.fromisoformat(text if len(text) == 10 else f"2026-{text}")


def buy(on, quantity, price, instrument=OLD, kind="share", side="buy", **more):
    amount = None if price is None else Decimal(str(quantity)) * Decimal(str(price))
    return Trade(day(on), kind, instrument, side, Decimal(str(quantity)), amount, **more)


def sell(*args, **more):
    return buy(*args, side="sell", **more)


def action(on, kind, factor=1, subject="An action"):
    return Action(day(on), kind, Fraction(factor), subject)


def security(closes, actions=(), checked=ALWAYS, source="nse"):
    """`closes` maps a day to a price, or to a price and the ISIN that it was quoted under."""
    quoted = {on: close if isinstance(close, tuple) else (close, OLD) for on, close in closes.items()}
    return Security(
        Identity(OLD, (OLD,), "KIRLPNU", "KIRLPNU", board="equities" if source == "nse" else "bse"),
        [Close(day(on), Decimal(str(price)), source, isin) for on, (price, isin) in quoted.items()],
        actions,
        checked,
    )


def figures(trades, market, today, balances=(), index=None):
    return figures_of([Position(market, trades, day(today))], balances, index or Index("None"), day(today))


def flags(holding):
    return [flag.code for flag in holding.flags]
