"""What the books' routes take and give."""

import datetime as dt
from decimal import Decimal
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainSerializer, model_validator

from ebenezer.ledger.importing.outcome import Remark, tidy
from ebenezer.ledger.trades import Kind, Side

# Never in the form 1E+3.
Figure = Annotated[Decimal, PlainSerializer(lambda value: f"{value:f}", return_type=str, when_used="json")]
Entered = Annotated[Figure, Field(gt=-(10**15), lt=10**15, max_digits=33, decimal_places=18)]
Label = Annotated[str, Field(max_length=100), AfterValidator(tidy)]


class Change(BaseModel):
    instrument: str
    name: str
    kind: Kind
    bought: Figure
    sold: Figure


class ImportResult(BaseModel):
    id: int | None = None
    added: int
    duplicates: int
    balances: int
    first_date: dt.date | None
    last_date: dt.date | None
    left_out: list[Remark]
    left_out_count: int
    notes: list[str]
    changes: list[Change]


class ImportRecord(BaseModel):
    id: int
    imported_at: dt.datetime
    added: int
    duplicates: int
    left_out: int
    first_date: dt.date | None
    last_date: dt.date | None


class TradeRecord(BaseModel):
    id: int
    date: dt.date
    kind: Kind
    instrument: str
    symbol: str | None
    name: str | None
    side: Side
    quantity: Figure
    amount: Figure | None
    charges: Figure
    folio: str | None
    karat: Figure | None
    coin_id: str | None
    opening: bool
    by_hand: bool


class NewTrade(BaseModel):
    """Give `price` for one unit or `amount` for the whole trade. Bullion is in grams."""

    model_config = ConfigDict(extra="forbid")

    date: dt.date
    kind: Kind
    side: Side = "buy"
    quantity: Annotated[Entered, Field(gt=0)]
    price: Annotated[Entered, Field(ge=0)] | None = None
    amount: Annotated[Entered, Field(ge=0)] | None = None
    charges: Annotated[Entered, Field(ge=0)] = Decimal(0)
    isin: Label | None = None
    symbol: Label | None = None
    name: Label | None = None
    folio: Label | None = None
    karat: Annotated[Figure, Field(gt=0, le=24, max_digits=6, decimal_places=4)] | None = None
    coin_id: Label | None = None

    @model_validator(mode="after")
    def _has_one_cost(self) -> Self:
        if (self.price is None) == (self.amount is None):
            raise ValueError("give either the price of one unit or the whole amount")
        return self


class Balance(BaseModel):
    """What an account stood at from a day on. Something owed is negative."""

    model_config = ConfigDict(extra="forbid")

    account: Label
    date: dt.date
    amount: Entered


class Match(BaseModel):
    instrument: Annotated[str, Field(max_length=200), AfterValidator(tidy)]
    isin: Annotated[str, Field(pattern=r"^[A-Za-z]{2}[A-Za-z0-9]{9}[0-9]$"), AfterValidator(str.upper)]
