"""One table's rows, as entries. Every row is counted, listed as left out, or named as a fault."""

import re
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from ebenezer.ledger.importing import values
from ebenezer.ledger.importing import vocabulary as words
from ebenezer.ledger.importing.cells import ZERO, CellReader
from ebenezer.ledger.importing.coin_fees import after_fee
from ebenezer.ledger.importing.instruments import Instrument, LeftOut, folio_of
from ebenezer.ledger.importing.outcome import (
    MAX_PROBLEMS,
    Answers,
    BadValue,
    Choice,
    Question,
    Remark,
    choices,
    field_name,
    quoted,
    tidy,
)
from ebenezer.ledger.importing.tables import Table
from ebenezer.ledger.importing.values import BLANKS
from ebenezer.ledger.trades import Balance, Side, Trade

UNSOLD = "u"  # A row of a list of lots, which may be only what is left of a purchase.
_SIDES = choices(buy="Units came in", sell="Units went out", nothing="Leave these rows out")
_STATUSES = choices(done="They went through", nothing="Leave these rows out")
_SPLIT_NUMBER = re.compile(r"\0\d{1,3}\0\d{3}(\.\d+)?\0")


class Entry(NamedTuple):
    trade: Trade
    second: int = 0
    ref: str = ""  # "t" and a trade id, "o" and an order id, "l" and a sold lot's dates, or UNSOLD.
    table: Table | None = None
    row: int = 0
    # "trade"; or a line of a fund statement, which `statements` settles: "reversal", "stamp" or "close".
    line: str = "trade"
    units_after: Decimal | None = None

    @property
    def where(self) -> str:
        return self.table.sheet.where(self.row) if self.table else ""


@dataclass
class Findings:
    balances: dict[tuple[str, date], Balance] = field(default_factory=dict)
    left_out: list[Remark] = field(default_factory=list)
    problems: list[Remark] = field(default_factory=list)
    questions: dict[str, Question] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class RowReader(CellReader):
    def __init__(self, table: Table, today: date, answers: Answers, found: Findings) -> None:
        super().__init__(table, today, answers)
        self.answers, self.found = answers, found
        self.shortest = min((len(cells) for _, cells in table.rows if len(cells) >= self.width), default=0)

    def read(self) -> list[Entry]:
        entries: list[Entry] = []
        rows, where = self.table.rows, self.table.sheet.where
        for number, cells in rows:
            try:
                padded = cells + [""] * (max(self.width - len(cells), 0) + 1)
                if self._is_aside(padded):
                    continue
                self._check_width(number, cells)
                entries += self._row(number, padded)
            except LeftOut as reason:
                self.found.left_out.append(Remark(where(number), str(reason)))
            except BadValue as fault:
                self.found.problems.append(Remark(where(number), str(fault)))
                if len(self.found.problems) > MAX_PROBLEMS:
                    break
        if self.uncounted_fees:
            self.found.notes.append("Fees paid in another coin or currency were not counted.")
        return entries

    def _is_aside(self, cells: list[str]) -> bool:
        """Notices and headings, which have no date and no ISIN. Totals are listed as left out."""
        dates = [cells[self.at.get(role, -1)] for role in words.DATES]
        dated = any(
            values.LIKE_A_DATE.match(cell) and len(cell) < 40 and "otal" not in cell for cell in dates
        )
        sided = words.action(self._cell(cells, "side"))
        if dated and sided:  # TOTAL is a ticker too.
            return False
        filled = [cell for cell in cells if cell not in BLANKS]
        has_isin = any(words.ISIN_IN_TEXT.search(cell) for cell in filled)
        names = () if has_isin else (*filled[:2], *(self._cell(cells, role) for role in words.NAMING))
        if any(cell and words.TOTAL.fullmatch(cell[:100]) for cell in (*dates, *names)):
            raise LeftOut("a total")
        if dated or sided or has_isin or self.table.shape == "totals":
            return False
        if len(filled) < 2:
            return not filled or not re.search(r"\d[,;\t|]\d.*[,;\t|]\d", filled[0][:300])
        counted = any(re.search(r"\d", self._cell(cells, role)) for role in (*words.QUANTITIES, "balance"))
        prose = not any(re.match(r"\W*(Rs\W*)?[\d,.]+\W*$", cell[:60]) for cell in filled)
        if not counted and (prose or len(filled) <= max(2, self.width // 3)):
            raise LeftOut("not a row of the table")
        said = {role for role in self.at if self._cell(cells, role) not in BLANKS}
        if said.isdisjoint((*words.DATES, "side", "price", "buy_price", "sell_price", "account")):
            if said.isdisjoint((*words.NAMING, "kind")):
                raise LeftOut("a total")
            if said.isdisjoint((*words.MONEY, *words.QUANTITIES, "pledged")):
                raise LeftOut("it moves no units")
        return False

    def _check_width(self, number: int, cells: list[str]) -> None:
        if len(cells) == self.width or not self.table.sheet.separator:
            return
        rows = self.table.rows
        # Where the last cells are blank, only its length shows that 1,245.50 became two.
        split = len(cells) > max(self.width, self.shortest) and _SPLIT_NUMBER.search("\0".join(cells))
        if split or any(cells[self.width :]):
            raise BadValue("it has more cells than the header; a number with a comma in it needs quotes")
        last_named = max(index for index, label in enumerate(self.table.labels) if label)
        cut = len(cells) <= last_named and number == rows[-1][0] and not self.table.sheet.ends_in_newline
        if cut and all(len(other) > len(cells) for _, other in rows[:-1]):
            raise BadValue("it has fewer cells than the header; the file looks cut short")

    def _row(self, number: int, cells: list[str]) -> list[Entry]:
        if self.table.shape == "balances":
            self._balance(cells)
            return []
        if self.foreign:
            raise LeftOut(f"priced in {self.foreign[0]}")
        if status := self._cell(cells, "status"):
            self._check_status(status, cells)
        if words.UNDONE.fullmatch(remark := self._cell(cells, "remark").lower()):
            raise LeftOut(f"the order is {remark}")
        if self.table.shape == "totals":
            return self._totals(number, cells)
        if self.table.sides != "legs":
            return [self._entry(number, cells, self._action(cells))]
        marks = ("quantity",) if "sell_quantity" in self.at else ("date", "price", "amount")
        legs = [leg for leg in ("buy", "sell") if self._has_leg(cells, [f"{leg}_{mark}" for mark in marks])]
        if not legs:
            raise LeftOut("it moves no units")
        entries = [self._entry(number, cells, leg, charged=leg == legs[0]) for leg in legs]
        if "sell_date" not in self.at:
            return entries
        # A lot may be a part of a trade. Its two dates tell it from the other parts; a trade id does not.
        lot = f"l{entries[0].trade.day}/{entries[1].trade.day}" if len(entries) == 2 else UNSOLD
        return [entry._replace(ref=lot) for entry in entries]

    def _has_leg(self, cells: list[str], roles: list[str]) -> bool:
        marks = [self._cell(cells, role) for role in roles if role in self.at]
        return not marks or any(cell not in BLANKS and cell.strip("0., ") for cell in marks)

    def _ask(self, topic: str, cell: str, options: tuple[Choice, ...], fault: str) -> str:
        name = field_name(topic, tidy(cell, 60).lower())
        given = self.answers.get(name, "").strip().lower()
        if given == "nothing":
            raise LeftOut(f"{quoted(cell)}, as you answered")
        if not any(option.value == given for option in options):
            self.found.questions[name] = Question(name, f"What do rows marked {quoted(cell)} mean?", options)
            raise BadValue(fault)
        return given

    def _check_status(self, status: str, cells: list[str]) -> None:
        # An order may be cancelled after a part of it was filled.
        part_filled = (self.filled or self._unfilled(cells)) and not re.search("reject|fail", status, re.I)
        if words.DONE.fullmatch(status) or (part_filled and self._number(cells, "quantity")):
            return
        if words.NOT_DONE.fullmatch(status[:100]):
            raise LeftOut(f"the order is {tidy(status, 40).lower()}")
        self._ask(
            "status", status, _STATUSES, f"the status {quoted(status)} does not say how much was traded"
        )

    def _action(self, cells: list[str]) -> str:
        if self.table.sides == "sign":
            return "sell" if (self._number(cells, "quantity") or 0) < 0 else "buy"
        if self.table.sides.startswith("minus_"):
            minus = (self._number(cells, "amount") or self._number(cells, "net") or 0) < 0
            return "buy" if minus == (self.table.sides == "minus_buy") else "sell"
        if self.table.sides != "column":
            return self.table.sides
        cell = self._cell(cells, "side")
        action = words.action(cell)
        if action in ("", "dividend", "withdrawal", "nothing"):
            signs = words.QUANTITIES if action else (*words.QUANTITIES, "price")
            moved = action != "nothing" and any(self._number(cells, role) for role in signs)
            # A share's dividend row gives the shares held; a fund's may give units bought with it.
            if (cell and not moved) or (action == "dividend" and self.instrument(cells).kind != "fund"):
                raise LeftOut(f"{quoted(cell)} moves no units")
            if self.instrument(cells).kind == "fund" and action == "withdrawal":
                return "sell"  # A withdrawn coin may only have moved to another wallet.
            if not cell:
                raise BadValue("the side (buy or sell) is missing")
            return self._ask("side", cell, _SIDES, f"the side {quoted(cell)} is neither buy nor sell")
        return action

    def _entry(self, number: int, cells: list[str], action: str, *, charged: bool = True) -> Entry:
        what = self.instrument(cells)
        side: Side = "sell" if action in ("sell", "given") else "buy"
        if action == "stamp":
            duty = self._number(cells, "amount") or ZERO
            trade = self._trade(cells, what, self._when(cells, side).day, side, ZERO, None, duty)
            return Entry(trade, 0, "", self.table, number, "stamp")
        quantity = self._quantity(cells, side)
        line = "trade"
        if action == "reversal" or (quantity < 0 and side == "buy" and what.kind == "fund"):
            line, side = "reversal", "buy" if quantity < 0 else "sell"  # The side that it takes back.
        elif quantity < 0 and side == "buy":
            raise BadValue(f"the quantity {quantity} of a purchase is below zero")
        quantity = abs(quantity)
        charges, brokerage = self._charges(cells, quantity) if charged else (ZERO, ZERO)
        amount = (
            ZERO if action == "bonus" else self._amount(cells, side, quantity, charges, brokerage, action)
        )
        if amount and amount >= values.LARGEST:
            raise BadValue(f"the amount {amount:f} is out of range")
        day, second = self._when(cells, side)
        trade = self._trade(cells, what, day, side, quantity, amount, charges)
        if charged and self.charges and (fee := self._coin_fee(cells, what)) and not trade.opening:
            price = self._number(cells, "price", side) if amount else None
            total = self._number(cells, "amount", side) or self._number(cells, "net")
            trade = after_fee(trade, fee, price, total and abs(total), self.answers)
        after = self._number(cells, "balance") if trade.folio else None
        lot = self.table.sides == "buy" and "buy_date" in self.at and what.kind not in ("gold", "silver")
        ref = self._ref(cells) or (UNSOLD if lot else "")
        return Entry(trade, second, ref, self.table, number, line, after)

    def _trade(
        self,
        cells: list[str],
        what: Instrument,
        day: date,
        side: Side,
        quantity: Decimal,
        amount: Decimal | None,
        charges: Decimal = ZERO,
    ) -> Trade:
        folio = folio_of(self._cell(cells, "folio"))
        opening = self.table.shape != "trades" or self._cell(cells, "opening").lower() in ("yes", "true")
        kind, instrument, symbol, name, karat, coin_id = what
        extras = (symbol, name, folio, karat, coin_id, opening)
        return Trade(day, kind, instrument, side, quantity, amount, charges, *extras)

    def _quantity(self, cells: list[str], side: str) -> Decimal:
        quantity = self._number(cells, "quantity", side)
        if self.table.shape == "holdings" or self.table.sides == "buy":
            if pledged := self._sum(cells, self.table.roles.get("pledged", ()), "pledged quantity"):
                quantity = (quantity or ZERO) + pledged
            if unsure := self._number(cells, "discrepant"):
                name = self.instrument(cells).symbol or self.instrument(cells).instrument
                self.found.notes.append(f"{unsure} units of {name} are marked discrepant and were not added.")
        if quantity is None:
            # Such as "SIP registered", among a fund's purchases.
            if " " in self._cell(cells, "side") and not any(
                self._number(cells, role) for role in words.MONEY
            ):
                raise LeftOut("it moves no units")
            raise BadValue("the quantity is missing")
        if self.table.shape == "trades" and (unfilled := self._unfilled(cells)):
            if unfilled >= abs(quantity):
                raise LeftOut("none of the order was filled")
            quantity -= unfilled.copy_sign(quantity)
        if not quantity:
            if self.table.shape == "trades" and not self.filled and self._number(cells, "price", side):
                raise BadValue("the quantity is zero")
            raise LeftOut("it moves no units")
        return quantity

    def _totals(self, number: int, cells: list[str]) -> list[Entry]:
        what, day = self.instrument(cells), self._when(cells, "").day
        opened, closed = self._number(cells, "open") or ZERO, self._number(cells, "close")
        trade = self._trade(cells, what, day, "buy", opened, None)
        closing = Entry(trade, 0, "", self.table, number, "close", closed)
        return [Entry(trade, 0, "", self.table, number), closing] if opened > 0 else [closing]

    def _balance(self, cells: list[str]) -> None:
        account, amount = tidy(self._cell(cells, "account"), 100), self._number(cells, "balance")
        if not account or amount is None:
            raise BadValue(f"the {'balance' if account else 'account'} is missing")
        balance = Balance(account, self.moment(self._cell(cells, "date")).day, amount)
        if self.found.balances.setdefault(balance[:2], balance) != balance:
            raise BadValue(f"{quoted(account)} already has another balance on {balance.day}")
