"""The values in a row's cells, read the way its table writes them."""

import re
from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal
from functools import cache, partial
from operator import itemgetter

from ebenezer.ledger.importing import values
from ebenezer.ledger.importing import vocabulary as words
from ebenezer.ledger.importing.instruments import Instrument, LeftOut, Naming, identify
from ebenezer.ledger.importing.outcome import Answers, BadValue, quoted, tidy
from ebenezer.ledger.importing.tables import Table
from ebenezer.ledger.importing.values import BLANKS, Moment
from ebenezer.ledger.importing.vocabulary import DATES, MONEY

ZERO = Decimal(0)
_PAISA = Decimal("0.01")
_FIGURES = (*words.QUANTITIES, *MONEY, "pledged", "charge", "all_charges", "open", "close", "balance")
_DR_CR = re.compile(r" ?[DC]r\.?$", re.I)
_WITH_UNIT = re.compile(r"(-?[\d.,]*\d)\s?(?!INR|RS)([A-Z]{2}[A-Z\d]*)", re.I)
_OUT_OF = re.compile(r"(\d+) ?/ ?\d+")


class CellReader:
    def __init__(self, table: Table, today: date, answers: Answers) -> None:
        self.table = table
        self.width = len(table.labels)
        # Rows are padded with a blank, which stands for every column that the table lacks.
        self.at = {role: indexes[0] for role, indexes in table.roles.items() if indexes}
        self.mark = values.decimal_mark(
            table.cells(*_FIGURES), doubtful=table.sheet.separator == ";", answers=answers
        )
        stated = re.search(rf"\bas (?:on|of|at)\W{{0,3}}({values.DATE_IN_TEXT})", table.title, re.I)
        self.as_of = stated[1] if stated else today.isoformat()
        known = {words.header(label).word for label in table.labels}
        order = values.date_order(
            table.cells(*DATES, "as_of") + [self.as_of] * (table.shape == "holdings"),
            table.cells("time"),
            table.title,
            today,
            day_first=table.day_first or any(layout <= known for layout in words.DAY_FIRST),
            answers=answers,
        )
        utc = "date" in self.at and "utc" in table.labels[self.at["date"]].lower()
        swap = not table.sheet.separator and values.half_converted(table.cells(*DATES), answers)
        self.moment = cache(partial(values.moment, order=order, today=today, utc=utc, swap=swap))
        self.second = cache(values.second_of_day)
        self.instrument = self._identifier()
        self.charges = table.roles.get("all_charges") or table.roles.get("charge", [])
        self.brokerage = [n for n in self.charges if words.header(table.labels[n]).word.startswith("brok")]
        self.net_rate = [n for n, label in enumerate(table.labels) if words.header(label).word == "netrate"]
        self.uncounted_fees = False
        # An order book may write "15/40" for what was filled of what was ordered.
        self.out_of = table.has("status") and any(map(_OUT_OF.fullmatch, table.cells("quantity")))
        self.filled = self.out_of or table.word("quantity") in words.FILLED
        # "Cr" with no "Dr" anywhere may be crores.
        self.dr_cr = any(cell.rstrip(".")[-2:].lower() == "dr" for cell in table.cells("amount", "net"))
        labels = " ".join(table.labels[self.at[role]] for role in MONEY if role in self.at)
        self.foreign = words.FOREIGN_MONEY.search(labels)

    def _identifier(self) -> Callable[[list[str]], Instrument]:
        columns = [(role, index) for role in Naming._fields for index in self.table.roles.get(role, ())]
        pick = itemgetter(-1, -1, *(index for _, index in columns))

        @cache
        def identified(cells: tuple[str, ...]) -> Instrument:
            named: dict[str, str] = {}
            for (role, _), cell in zip(columns, cells[2:], strict=True):
                if cell not in BLANKS:
                    named[role] = f"{named[role]}|{cell}" if role in named else cell
            return identify(Naming(**named))

        return lambda cells: identified(pick(cells))

    def _cell(self, cells: list[str], role: str) -> str:
        return cells[self.at.get(role, -1)]

    def _number(self, cells: list[str], role: str, leg: str = "") -> Decimal | None:
        cell = cells[self.at.get(f"{leg}_{role}", -1)] or cells[self.at.get(role, -1)]
        if not cell:
            return None
        try:
            return values.number(cell, self.mark, role)
        except BadValue:
            if role == "quantity" and self.out_of and (part := _OUT_OF.fullmatch(cell)):
                return values.number(part[1], self.mark, role)
            if role == "quantity" and (counted := _WITH_UNIT.fullmatch(cell[:60])):
                return self._in_units(cells, *counted.groups())
            if role in ("amount", "net") and self.dr_cr:
                return values.number(_DR_CR.sub("", cell), self.mark, role)
            if role in MONEY and (money := words.FOREIGN_MONEY.search(cell)):
                raise LeftOut(f"priced in {money[0]}") from None
            raise

    def _in_units(self, cells: list[str], figure: str, unit: str) -> Decimal | None:
        """Reads "0.015 BTC" in a row about that coin, and "1 kg" of a metal."""
        what, count = self.instrument(cells), values.number(figure, self.mark, "quantity")
        if what.kind == "coin" and unit.upper() == what.instrument:
            return count
        if what.kind not in ("gold", "silver") or unit.lower() not in ("kg", "kgs"):
            raise BadValue(f"the quantity {quoted(f'{figure} {unit}')} is not a number of units or grams")
        prices = (role for role in MONEY if "price" in role and self._cell(cells, role) not in BLANKS)
        if any("gram" not in self.table.word(role) for role in prices):
            raise BadValue("the price may be for a gram or a kilogram; give the quantity and price in grams")
        return count and values.number(f"{count * 1000:f}", ".", "quantity")

    def _charges(self, cells: list[str], units: Decimal) -> tuple[Decimal, Decimal]:
        """All of a row's charges, and the brokerage among them."""
        if not self.charges:
            return ZERO, ZERO
        coined = self._not_in_rupees(cells)
        total, brokerage = (
            self._sum(cells, [n for n in self.charges if n not in coined], "charge"),
            self._sum(cells, [n for n in self.brokerage if n not in coined], "charge"),
        )
        if self.net_rate and brokerage:  # A brokerage that is the step between two rates is for one unit.
            step = abs(self._sum(cells, self.net_rate, "net rate") - (self._number(cells, "price") or ZERO))
            if abs(step - brokerage) <= min(_PAISA, brokerage / 4):
                return total + brokerage * (units - 1), brokerage * units
        return total, brokerage

    def _not_in_rupees(self, cells: list[str]) -> dict[int, tuple[str, str]]:
        """The figure and the coin or currency of each such charge, by its column."""
        stated = tidy(self._cell(cells, "charge_currency")).upper().rstrip(".")
        found = {}
        for n in self.charges if stated not in words.RUPEES else ():
            # Beside other charges, such as a tax, the currency is known only of the fee itself.
            is_fee = len(self.charges) == 1 or re.search("fee|commission", self.table.labels[n], re.I)
            found[n] = cells[n], stated if is_fee else ""
        for n in self.charges if self.instrument(cells).kind == "coin" else ():
            if written := _WITH_UNIT.fullmatch(cells[n][:60]):
                found[n] = written[1], written[2].upper()
        return found

    def _coin_fee(self, cells: list[str], what: Instrument) -> Decimal:
        """The units of the row's own coin that went in fees."""
        fee = ZERO
        for figure, unit in self._not_in_rupees(cells).values():
            paid = abs(values.number(figure, self.mark, "charge") or ZERO)
            if what.kind == "coin" and words.COINS.get(unit, unit) == what.instrument:
                fee += paid
            elif paid:
                self.uncounted_fees = True
        return fee

    def _sum(self, cells: list[str], indexes: Iterable[int], what: str) -> Decimal:
        return sum((abs(values.number(cells[index], self.mark, what) or ZERO) for index in indexes), ZERO)

    def _unfilled(self, cells: list[str]) -> Decimal:
        """What is to be taken off the quantity ordered."""
        if self.filled or "unfilled" not in self.at:
            return ZERO
        return self._sum(cells, self.table.roles["unfilled"], "pending quantity")

    def _when(self, cells: list[str], side: str) -> Moment:
        if self.table.shape in ("holdings", "totals"):
            return self.moment(self._cell(cells, "as_of") or self.as_of)
        at = self.moment(cells[self.at.get(f"{side}_date", self.at.get("date", -1))])
        clock = self._cell(cells, "time")
        return Moment(at.day, self.second(clock)) if clock and not at.second else at

    def _amount(
        self, cells: list[str], side: str, units: Decimal, charges: Decimal, brokerage: Decimal, action: str
    ) -> Decimal | None:
        if self._cell(cells, "price").lower() == "unknown":
            return None
        price, stated = self._number(cells, "price", side), self._number(cells, "amount", side)
        if price is not None and price < 0:
            raise BadValue(f"the price {price} is below zero")
        total = self._number(cells, "net") if stated is None and self.table.sides != "legs" else stated
        if price and total:
            # Catches a column taken for another, while allowing for rounding and for charges.
            gap = abs(total) - units * price
            unstated = 50 if (gap > 0) == (side == "buy") else 1  # A flat fee, which never favours the user.
            if (
                abs(gap)
                > abs(total) / 25 + charges + price / 100 + min(units / 200, abs(total) / 2) + unstated
            ):
                raise BadValue(f"{units} at {price} does not come to the amount, {abs(total)}")
            if any(part > 2 * _PAISA and abs(abs(gap) - part) <= _PAISA for part in (charges, brokerage)):
                return units * price  # The amount has these in it.
        if stated or (stated is not None and not price):
            return abs(stated)
        if price or (price is not None and not total):
            return units * price
        if total is not None:
            return max(abs(total) + (charges if side == "sell" else -charges), ZERO)
        if action in ("buy", "sell") and self.table.shape == "trades" and self.table.has(*MONEY):
            raise BadValue("the price is missing")
        return None

    def _ref(self, cells: list[str]) -> str:
        for prefix, role in (("t", "trade_id"), ("o", "order_id")):
            ref = self._cell(cells, role).lstrip("0")
            if ref.isdigit():  # A spreadsheet drops leading zeros, and keeps only 15 digits.
                return prefix + ref[:15] + "~" * (len(ref) > 15)
            if re.search(r"\d", ref) and not re.fullmatch(r"[\d., ]+([eE]\+?\d+)?", ref[:80]):
                return prefix + tidy(ref, 60).lower()
        return ""
