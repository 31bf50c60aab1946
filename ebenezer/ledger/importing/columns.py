"""What each column of a table holds: by its header, by its cells, or by asking."""

import re
from itertools import repeat

from ebenezer.ledger.importing import vocabulary as words
from ebenezer.ledger.importing.instruments import LeftOut
from ebenezer.ledger.importing.outcome import Answers, Choice, Question, Refused, answer, choices, tidy
from ebenezer.ledger.importing.tables import Table
from ebenezer.ledger.importing.values import BLANKS, DATE_IN_TEXT
from ebenezer.ledger.importing.vocabulary import DATES, NAMING, QUANTITIES, header

_SAMPLE = 500
_ASKED = {
    "date": "the date of the trade",
    "side": "whether it is a purchase or a sale",
    "quantity": "the quantity",
    "price": "the price of one unit",
    "amount": "the whole amount",
    "symbol": "the name or ticker of what was traded",
}


def _share(table: Table, index: int, fits: re.Pattern[str] | None = None) -> float:
    """How much of a column fits a pattern, or (with none) says what a row does."""
    cells = table.column(index, _SAMPLE)
    return sum(bool(fits.fullmatch(c) if fits else words.action(c)) for c in cells) / max(len(cells), 1)


def _ask(table: Table, role: str, answers: Answers, among: list[int] | None = None, **others: str) -> str:
    """Asks which column holds `role`, and assigns it. Returns the answer if it is one of `others`."""
    labels = [tidy(label, 60) for label in table.labels]
    if not table.alone:
        others["skip"] = "None: leave this table out"
    offered = {
        label if labels.count(label) == 1 and label not in others else f"{label} (column {index + 1})": index
        for index, label in enumerate(labels)
        if label and (among is None or index in among)
    }
    text = f"Which column of {table.sheet.label} gives {_ASKED[role]}?"
    options = (*(Choice(label, label) for label in offered), *choices(**others))
    chosen = answer(answers, Question(table.field_for(role), text, options))
    if chosen == "skip":
        raise LeftOut("as you answered")
    if chosen in others:
        return chosen
    table.give(role, offered[chosen])
    return ""


def _disagree(table: Table, one: int, other: int) -> bool:
    rows = (cells for _, cells in table.rows if one != other and len(cells) > max(one, other))
    return any({words.action(cells[one]), words.action(cells[other])} == {"buy", "sell"} for cells in rows)


def _by_name(table: Table, answers: Answers) -> None:
    headers = [header(label) for label in table.labels]
    for layout, roles in words.PECULIAR.items():
        if layout <= {each.word for each in headers}:
            headers = [each._replace(role=roles.get(each.word, each.role)) for each in headers]
    for index in sorted(range(len(headers)), key=lambda index: headers[index].rank):
        if headers[index].role:
            table.roles.setdefault(headers[index].role, []).append(index)
    for role, found in list(table.roles.items()):
        if role == "side":
            # "Type" and "Order" are as often "Equity" and "Limit", so the content decides.
            best = max(found, key=lambda index: _share(table, index) > 0.5)
            table.roles["market"] = [*table.roles.get("market", ()), *(i for i in found if i != best)]
            table.roles[role] = [best]
            if rivals := [index for index in found if _disagree(table, best, index)]:
                _ask(table, role, answers, [best, *rivals])
        elif role not in words.SEVERAL and len(found) > 1:
            filled = [index for index in found if table.column(index)] or found
            rivals = [index for index in filled if headers[index].rank == headers[filled[0]].rank]
            table.roles[role] = filled[:1]
            differ = any(table.column(index) != table.column(filled[0]) for index in rivals)
            if differ and role in NAMING and sum(each.role in QUANTITIES for each in headers) > 1:
                raise Refused(
                    f"Two tables stand side by side in {table.sheet.label}. Put one under the other."
                )
            if differ and role in _ASKED:
                _ask(table, role, answers, rivals)
    if table.has("market"):
        table.roles["market"] = [i for i in table.roles["market"] if "description" not in headers[i].word]


_PLAIN_SIDE = re.compile(r"buy|sell|b|s|bought|sold|purchase|sale|redeem|redemption", re.I)
_STATUS = re.compile(f"{words.DONE.pattern}|{words.NOT_DONE.pattern}", re.I)
_CURRENCIES = {"INR", "USD", "USDT", "EUR", "GBP"}
_DATED = re.compile(f"({DATE_IN_TEXT}).*")


def _by_content(table: Table) -> None:
    """Columns whose cells speak for themselves, whatever their headers say."""
    for index, label in enumerate(table.labels):
        role = header(label).role
        if not table.has("isin") and role in ("", *NAMING) and _share(table, index, words.ISIN) > 0.9:
            table.give("isin", index)
        elif not table.has("status") and not role and _share(table, index, _STATUS) > 0.9:
            table.roles["status"] = [index]
        elif role == "market" and not table.has(*NAMING) and _share(table, index, words.COIN_PAIR) > 0.5:
            table.roles["coin"] = [index]
    taken = {index for found in table.roles.values() for index in found}
    for index in sorted(set(range(len(table.labels))) - taken):
        cells = set(table.column(index))
        if words.DERIVATIVE_CELL.search("\n".join(cells)):
            table.roles.setdefault("market", []).append(index)
        elif not table.has("status") and any(words.UNDONE.fullmatch(cell.lower()) for cell in cells):
            table.roles["remark"] = [index]
        elif cells and cells <= _CURRENCIES and not re.search("fee|tds|charge", table.labels[index], re.I):
            table.roles.setdefault("currency", [index])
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


_TRADE_DATE = re.compile(rf"\btrade date\W{{0,3}}({DATE_IN_TEXT})", re.I)


def _by_context(table: Table) -> None:
    """What a header means only in certain company, and what is written above the rows instead of in them."""
    at = {header(label).word: index for index, label in enumerate(table.labels)}
    dated = table.has(*DATES)
    if not table.has(*QUANTITIES) and table.has("price"):
        if "bought" in at and "sold" in at:
            table.give("buy_quantity", at["bought"])
            table.give("sell_quantity", at["sold"])
        elif "amount" in at and table.has("coin") and table.has("net"):
            table.give("quantity", at["amount"])
    if not dated and "openquantity" in at and "openvalue" in at:
        # A profit and loss statement: what was sold has no dates, but what is left is a holding.
        table.roles = {role: found for role, found in table.roles.items() if role in (*NAMING, "market")}
        table.roles |= {"quantity": [at["openquantity"]], "amount": [at["openvalue"]]}
    if table.has("buy_date", "sell_date") and all(map(words.LOT_STATUS.fullmatch, table.cells("status"))):
        table.roles.pop("status", None)
    if not dated and (day := _TRADE_DATE.search(table.title)):
        days = {found for _, cells in table.sheet.rows for found in _TRADE_DATE.findall(" ".join(cells))}
        if len(days) == 1:
            table.prepend("date", repeat(day[1]))
    if dated and not table.has(*NAMING, "kind"):
        isins = [words.ISIN_IN_TEXT.findall(table.title)]
        for _, cells in table.rows:
            isins.append(words.ISIN_IN_TEXT.findall(" ".join(cells)) or isins[-1])
        # A heading without an ISIN would hand its rows to the instrument above it.
        headings = {n: "".join(cells) for n, cells in table.rows[:-1] if sum(map(bool, cells)) == 1}
        if isins[-1] and all(map(words.ISIN_IN_TEXT.search, headings.values())):
            table.prepend("isin", (found[-1] if found else "" for found in isins[1:]))
            table.rows = [row for row in table.rows if row[0] not in headings]


def _settle_shape(table: Table, answers: Answers) -> None:
    if not table.has(*QUANTITIES) and table.has("open") and table.has("close") and table.has("folio"):
        table.shape = "totals"
    elif not table.has(*QUANTITIES, *NAMING) and table.has("account") and table.has("balance"):
        table.shape = "balances"
    elif not table.has(*DATES):
        paid = table.word("price") in words.PAID or table.word("amount") in words.PAID
        plain = paid or table.has("buy_price") or "holding" in table.title.lower()
        dated = any(_share(table, index, _DATED) > 0.5 for index in range(len(table.labels)))
        if table.has("side", "sell_quantity", "sell_price", "sell_amount"):
            if not (table.alone or dated):
                raise LeftOut("a summary with no dates")
            _ask(table, "date", answers)
        elif plain and (table.has("as_of") or not dated):
            table.shape = "holdings"
        else:
            table.shape = _ask(table, "date", answers, holdings="None: these are holdings today") or "trades"


def _signed(table: Table, *roles: str) -> bool:
    return any(cell[0] in "-−(" or cell[-1] == "-" for cell in table.cells(*roles))


def _settle_round_trips(table: Table, answers: Answers) -> None:
    """A journal marks a row "Buy", and later adds its sale to the same row."""
    if not table.has("sell_date"):
        return
    side, sold = table.roles["side"][0], table.roles["sell_date"][0]
    rows = {
        (words.action(cells[side]), len(cells) > sold and cells[sold] not in BLANKS)
        for _, cells in table.rows
        if len(cells) > side
    }
    if ("buy", True) in rows:
        plain = {action for action, _ in rows} == {"buy"}
        legs = "None: each row is a purchase, and its sale if it has one"
        table.sides = "legs" if plain else _ask(table, "side", answers, [side], legs=legs) or "column"


def _settle_sides(table: Table, answers: Answers) -> None:
    if table.has("side"):
        _settle_round_trips(table, answers)
        return
    # Such as "Type", holding CR and DR, or a word about sales that we cannot place.
    unread = any(
        len(set(table.column(n))) > 1 if header(label).role == "side" else table.column(n)
        for n, label in enumerate(table.labels)
        if header(label).role == "side" or re.search(r"\b(sell|sold|sale|exit|redeem)", label, re.I)
    )
    if table.has("sell_quantity", "sell_date", "sell_price", "sell_amount"):
        table.sides = "legs"
    elif _signed(table, "quantity"):
        table.sides = "sign"
    elif table.shape == "holdings" or (table.has("buy_date", "buy_quantity", "buy_price") and not unread):
        table.sides = "buy"
    elif table.section and not unread:
        table.sides = table.section
    else:
        alike = {"buy": "None: all are purchases", "sell": "None: all are sales"}
        if _signed(table, "amount", "net"):
            alike["minus_buy"] = "None: an amount below zero is a purchase"
            alike["minus_sell"] = "None: an amount below zero is a sale"
        table.sides = _ask(table, "side", answers, None, **alike) or "column"


def _settle_pledged(table: Table, answers: Answers) -> None:
    """Leaves as "pledged" just the columns whose units are to be added to the quantity."""
    known, quantity = table.roles.pop("pledged", []), table.word("quantity")
    if "total" in quantity or quantity in words.DEPOSITORY:
        return
    free = re.search("available|free", quantity)
    added = [index for index in known if table.has_figures(index)]
    if added and not free and not _is_extra("pledged", "the pledged, locked or T1 units", answers):
        added = []
    for index, label in table.unread().items():
        word = header(label).word
        apart = words.SET_APART.search(word) or (free and words.COUNT.search(word))
        doubtful = apart and not words.NOT_APART.search(word) and table.has_figures(index)
        if doubtful and _is_extra(f"pledged:{word}", f'the units under "{label}"', answers):
            added.append(index)
    table.roles["pledged"] = added


def _is_extra(field: str, units: str, answers: Answers) -> bool:
    options = choices(included="Yes", extra="No: add them")
    return answer(answers, Question(field, f"Does the quantity column include {units}?", options)) == "extra"


def _is_other_business(table: Table) -> bool:
    """A sheet of dividends or deposits, or a watchlist."""
    if table.alone or table.has("buy_date") or not words.NOT_TRADES.search(table.sheet.name):
        return False
    return not any(words.action(cell) in ("buy", "sell") for cell in table.cells("side"))


def assign(table: Table, answers: Answers) -> None:
    """Gives the table its roles, shape and sides, or asks. Raises `LeftOut` for one that holds no trades."""
    _by_name(table, answers)
    _by_content(table)
    if _is_other_business(table):
        raise LeftOut("no table of trades or holdings")
    _by_context(table)
    for role in _ASKED:  # The user may also overrule a column that we did not ask about.
        given = answers.get(table.field_for(role), "").strip().casefold()
        if given and [tidy(label, 60).casefold() for label in table.labels].count(given) == 1:
            _ask(table, role, answers)
    _settle_shape(table, answers)
    if table.shape not in ("trades", "holdings"):
        return
    if not table.has(*NAMING, "kind"):
        name = tidy(table.sheet.name)
        own = {"sheet": f"None: all are {name}"} if name and not table.sheet.is_json else {}
        if _ask(table, "symbol", answers, None, **own):
            table.prepend("symbol", repeat(name))
    # Beside a side, "Total qty" may be a running total. A price and an amount would show that.
    running = table.word("quantity") in words.HELD and table.has("side") and not table.has("amount", "net")
    if running or not table.has(*QUANTITIES):
        _ask(table, "quantity", answers)
    _settle_sides(table, answers)
    if table.shape == "holdings" or (table.sides == "buy" and table.has("buy_price", "buy_amount")):
        for role in ("price", "amount", "net"):
            if table.word(role) not in words.PAID and table.field_for(role) not in answers:
                table.roles.pop(role, None)
    if table.shape == "holdings" or table.sides == "buy":
        _settle_pledged(table, answers)
    priced = table.has(*words.MONEY) or table.word("quantity") in words.DEPOSITORY
    if table.sides == "column" and not table.has(*(role for role in words.MONEY if "buy" not in role)):
        # "Purchase price" may be a sale's price too.
        priced = priced and not any(words.action(cell) == "sell" for cell in table.cells("side"))
    if not priced and _ask(table, "price", answers, none="None of them"):
        _ask(table, "amount", answers, none="None: the cost is not known")
    for role in (*QUANTITIES, *words.MONEY):
        if table.has(role) and words.SCALED.search(label := tidy(table.labels[table.roles[role][0]], 60)):
            raise Refused(f'The column "{label}" must be in plain units, grams or rupees. Convert it first.')
