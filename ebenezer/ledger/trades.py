"""What a portfolio's books are made of."""

from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple

Kind = Literal["share", "fund", "bond", "coin", "gold", "silver"]
Side = Literal["buy", "sell"]


class Trade(NamedTuple):
    day: date
    kind: Kind
    # The ISIN where known, else the upper-case ticker; for bullion, "GOLD" or "SILVER".
    instrument: str
    side: Side
    quantity: Decimal  # Above zero; grams for bullion.
    amount: Decimal | None  # The whole trade in rupees, before charges. None: the cost is unknown.
    charges: Decimal = Decimal(0)
    symbol: str | None = None
    name: str | None = None
    folio: str | None = None  # Funds are first in, first out within a folio.
    karat: Decimal | None = None
    coin_id: str | None = None
    # A holdings statement gives no purchase date: `day` is then the day the units were known to be held.
    opening: bool = False


class Balance(NamedTuple):
    """What an account stood at from a day on. Something owed is negative."""

    account: str
    day: date
    amount: Decimal
