"""Finds the tables on a sheet by their headers, and what each column holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ebenezer.ledger.importing import vocabulary as words
from ebenezer.ledger.importing.files import Row, Sheet
from ebenezer.ledger.importing.outcome import (
    MAX_PARTS,
    Answers,
    Choice,
    Question,
    TooLarge,
    answer,
    choices,
    tidy,
)
from ebenezer.ledger.importing.values import BLANKS, DATE_IN_TEXT
from ebenezer.ledger.importing.vocabulary import NAMING, QUANTITIES, header

_SAMPLE = 500
_ASKED = {
    "date": "the date of the trade",
    "side": "whether it is a purchase or a sale",
    "quantity": "the quantity",
    "price": "the price of one unit",
    "amount": "the whole amount",
    "symbol": "the name or ticker of what was traded",
}


@dataclass
class Table:
    sheet: Sheet
    labels: list[str]
    title: str  # The text above the header.
    rows: list[Row] = field(default_factory=list)
    roles: dict[str, list[int]] = field(default_factory=dict)
    # "trades", "holdings" (no dates), "totals" (units at a statement's start and end) or "balances".
    shape: str = "trades"
    # "column", "legs" (separate buy and sell columns), "sign", "buy" or "sell".
    sides: str = "column"

    def has(self, *roles: str) -> bool:
        return any(role in self.roles for role in roles)

    def word(self, role: str) -> str:
        return header(self.labels[self.roles[role][0]]).word if role in self.roles else ""

    def column(self, index: int, limit: int | None = None) -> list[str]:
        rows = self.rows[:limit]
        return [cells[index] for _, cells in rows if index < len(cells) and cells[index] not in BLANKS]

    def cells(self, *roles: str) -> list[str]:
        return [cell for role in roles for index in self.roles.get(role, ()) for cell in self.column(index)]


def _is_header(cells: list[str]) -> bool:
    roles = {header(cell).role for cell in cells if cell} - {""}
    named = not roles.isdisjoint(NAMING)
    return (
        (len(roles) >= 3 and not roles.isdisjoint(QUANTITIES))
        or (named and not roles.isdisjoint(QUANTITIES) and "" not in cells[:2] and len(cells) < 4)
        or (named and "date" in roles and not roles.isdisjoint(("side", "price")))
        or (named and {"folio", "open", "close"} <= roles)
        or roles >= {"account", "date", "balance"}
    )


def _labels(cells: list[str], above: list[str]) -> list[str]:
    """Joins a two-line header, where "Buy" and "Sell" each span a "Qty" and a "Rate"."""
    if sum(words.action(cell) in ("buy", "sell") for cell in above) != 2:
        return cells
    above = (above + [""] * len(cells))[: len(cells)]
    spans = list(above)
    for index in range(1, len(spans)):
        spans[index] = spans[index] or spans[index - 1]
    return [
        f"{span} {cell}" if header(f"{span} {cell}").role.startswith(("buy_", "sell_")) else cell or top
        for span, top, cell in zip(spans, above, cells, strict=True)
    ]


def find(sheet: Sheet) -> list[Table]:
    tables: list[Table] = []
    title: list[str] = []
    above: list[str] = []
    for row in sheet.rows:
        cells = row[1]
        wordy = len([cell for cell in cells if "0" <= cell[:1] <= "9"]) < 2
        if wordy and _is_header(labels := _labels(cells, above)):
            if not tables or labels != tables[-1].labels:  # Otherwise it is repeated for a new page.
                tables.append(Table(sheet, labels, " ".join(title)[:5000]))
            if len(tables) > MAX_PARTS:
                raise TooLarge(f"The file has more than {MAX_PARTS} tables.")
        elif tables:
            tables[-1].rows.append(row)
        elif len(title) < 500:
            title.extend(filter(None, cells))
        above = cells if wordy else []
    return tables


def unfamiliar(sheet: Sheet) -> Iterator[Table]:
    """The likeliest header of a sheet whose words we do not know, so that its columns can be asked about."""
    for position, (_, cells) in enumerate(sheet.rows[:-1][:50]):
        below = sheet.rows[position + 1][1]
        figures = sum(any(map(str.isdigit, cell[:6])) for cell in below)
        if figures >= 2 and sum(map(bool, cells)) >= 4 and not any(cell[:1].isdigit() for cell in cells):
            yield Table(sheet, cells, "", sheet.rows[position + 1 :])
            return


def _share(table: Table, index: int, fits: re.Pattern[str] | None = None) -> float:
    """How much of a column fits a pattern, or (with none) says what a row does."""
    cells = table.column(index, _SAMPLE)
    return sum(bool(fits.fullmatch(c) if fits else words.action(c)) for c in cells) / max(len(cells), 1)


def _ask(table: Table, role: str, answers: Answers, among: list[int] | None = None, **others: str) -> str:
    """Asks which column holds `role`, and assigns it. Returns the answer if it is one of `others`."""
    labels = [tidy(label, 60) for label in table.labels]
    offered = {
        label if labels.count(label) == 1 and label not in others else f"{label} (column {index + 1})": index
        for index, label in enumerate(labels)
        if label and (among is None or index in among)
    }
    text = f"Which column of {table.sheet.label} gives {_ASKED[role]}?"
    options = (*(Choice(label, label) for label in offered), *choices(**others))
    chosen = answer(answers, Question(f"column:{role}", text, options))
    if chosen in others:
        return chosen
    table.roles = {name: found for name, found in table.roles.items() if found != [offered[chosen]]}
    table.roles[role] = [offered[chosen]]
    return ""


def _by_name(table: Table, answers: Answers) -> None:
    headers = [header(label) for label in table.labels]
    for index in sorted(range(len(headers)), key=lambda index: headers[index].rank):
        if headers[index].role:
            table.roles.setdefault(headers[index].role, []).append(index)
    for role, found in list(table.roles.items()):
        if role == "side":
            # "Type" and "Order" are as often "Equity" and "Limit", so the content decides.
            best = max(found, key=lambda index: _share(table, index) > 0.5)
            table.roles["market"] = [*table.roles.get("market", ()), *(i for i in found if i != best)]
            table.roles[role] = [best]
        elif role not in words.SEVERAL and len(found) > 1:
            filled = [index for index in found if table.column(index)] or found
            rivals = [index for index in filled if headers[index].rank == headers[filled[0]].rank]
            table.roles[role] = filled[:1]
            if role in _ASKED and any(table.column(index) != table.column(filled[0]) for index in rivals):
                _ask(table, role, answers, rivals)
    if table.has("market"):
        table.roles["market"] = [i for i in table.roles["market"] if "description" not in headers[i].word]


_PLAIN_SIDE = re.compile(r"buy|sell|b|s|bought|sold|purchase|sale|redeem|redemption", re.I)
_STATUS = re.compile(f"{words.DONE.pattern}|{words.NOT_DONE.pattern}", re.I)
_DATED = re.compile(f"({DATE_IN_TEXT}).*")


def _by_content(table: Table) -> None:
    """Columns whose cells speak for themselves, whatever their headers say."""
    for index, label in enumerate(table.labels):
        role = header(label).role
        if not table.has("isin") and role in ("", *NAMING) and _share(table, index, words.ISIN) > 0.9:
            table.roles = {name: found for name, found in table.roles.items() if found != [index]}
            table.roles["isin"] = [index]
        elif not table.has("status") and not role and _share(table, index, _STATUS) > 0.9:
            table.roles["status"] = [index]
        elif role == "market" and not table.has(*NAMING) and _share(table, index, words.COIN_PAIR) > 0.5:
            table.roles["coin"] = [index]
    surely_side = table.word("side") in ("side", "buysell", "bs", "action")
    if table.has("side") and not surely_side and not _share(table, table.roles["side"][0]):
        table.roles.setdefault("market", []).extend(table.roles.pop("side"))
    if not table.has("side"):
        spare = [index for index, label in enumerate(table.labels) if not header(label).role]
        # A lone "B" could be a BSE group.
        found = [i for i in spare if _share(table, i, _PLAIN_SIDE) > 0.9 and set(table.column(i)) != {"B"}]
        if len(found) == 1:
            table.roles["side"] = found
    if not table.has("date") and table.has("time") and _share(table, table.roles["time"][0], _DATED) > 0.9:
        table.roles["date"] = table.roles.pop("time")


def _settle_shape(table: Table, answers: Answers) -> None:
    if not table.has(*QUANTITIES) and table.has("open") and table.has("close") and table.has("folio"):
        table.shape = "totals"
    elif not table.has(*QUANTITIES, *NAMING) and table.has("account") and table.has("balance"):
        table.shape = "balances"
    elif not table.has("date", "buy_date", "sell_date"):
        paid = table.word("price") in words.PAID or table.word("amount") in words.PAID
        plain = paid or table.has("buy_price") or "holding" in table.title.lower()
        dated = any(_share(table, index, _DATED) > 0.5 for index in range(len(table.labels)))
        if table.has("side", "sell_quantity", "sell_price", "sell_amount"):
            table.shape = _ask(table, "date", answers, skip="None: leave this table out") or "trades"
        elif plain and (table.has("as_of") or not dated):
            table.shape = "holdings"
        else:
            table.shape = _ask(table, "date", answers, holdings="None: these are holdings today") or "trades"


def _settle_sides(table: Table, answers: Answers) -> None:
    if table.has("side"):
        return
    if table.has("sell_quantity", "sell_date", "sell_price", "sell_amount"):
        table.sides = "legs"
    elif any(cell[0] in "-−(" or cell[-1] == "-" for cell in table.cells("quantity")):
        table.sides = "sign"
    elif table.has("buy_date", "buy_quantity", "buy_price") or table.shape == "holdings":
        table.sides = "buy"
    else:
        alike = {"buy": "None: all are purchases", "sell": "None: all are sales"}
        table.sides = _ask(table, "side", answers, None, **alike) or "column"


def assign(table: Table, answers: Answers) -> None:
    """Gives the table its roles, shape and sides, or asks."""
    _by_name(table, answers)
    _by_content(table)
    for role in _ASKED:  # The user may also overrule a column that we did not ask about.
        given = answers.get(f"column:{role}", "").strip().casefold()
        if given and [tidy(label, 60).casefold() for label in table.labels].count(given) == 1:
            _ask(table, role, answers)
    _settle_shape(table, answers)
    if table.shape not in ("trades", "holdings"):
        return
    if not table.has(*NAMING) and not table.has("kind"):
        _ask(table, "symbol", answers)
    if not table.has(*QUANTITIES):
        _ask(table, "quantity", answers)
    _settle_sides(table, answers)
    if table.shape == "holdings":
        for role in ("price", "amount", "net"):
            if table.word(role) not in words.PAID and f"column:{role}" not in answers:
                table.roles.pop(role, None)
    priced = table.has("price", "amount", "net", "buy_price", "buy_amount", "sell_price", "sell_amount")
    if not priced and _ask(table, "price", answers, none="None of them"):
        _ask(table, "amount", answers, none="None: the cost is not known")
