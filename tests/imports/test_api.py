"""The books over HTTP, on the real database."""

import asyncio
import csv
import io
import zipfile

import pytest

from ebenezer.ledger.importing.outcome import Refused
from services.coordinator.books import apart
from tests.imports.samples import FLEXI, INFY, workbook

HEADER = "date,kind,isin,symbol,side,quantity,price\n"


def rows(*days):
    return HEADER + "".join(f"2025-03-{day:02},share,{INFY},INFY,buy,{day},1500\n" for day in days)


class Books:
    def __init__(self, system, id_):
        self.system, self.id, self.path = system, id_, f"/api/portfolios/{id_}"

    async def call(self, method, path, expect=None, **request):
        return await self.system.call(method, f"{self.path}/{path}", expect, **request)

    async def send(self, data, expect=201, to="imports", answers=None):
        return await self.call("POST", to, expect, files={"file": ("AB1234.csv", data)}, data=answers)

    async def items(self, path):
        found, cursor = [], None
        while True:
            page = await self.call("GET", path, params={"limit": 2} | ({"cursor": cursor} if cursor else {}))
            found += page["items"]
            if not (cursor := page["next"]):
                return found

    async def quantities(self):
        return [trade["quantity"] for trade in await self.items("trades")]

    async def version(self):
        return await self.system.db.fetchval("SELECT books_version FROM portfolios WHERE id = $1", self.id)

    async def another(self):
        return Books(self.system, await self.system.portfolio("Another"))


@pytest.fixture
async def books(system):
    await system.start("coordinator")
    return Books(system, await system.portfolio())


async def test_an_import_is_stored_once_and_a_preview_or_a_refusal_not_at_all(books):
    preview = await books.send(rows(1, 2), 200, "imports/preview")
    assert preview["changes"] == [
        {"instrument": INFY, "name": "INFY", "kind": "share", "bought": "3", "sold": "0"}
    ]
    refused = await books.send(rows(1, 2, 32), 422)
    assert refused["problems"] == [{"where": "row 4", "reason": '"2025-03-32" is not a date'}]
    assert (await books.quantities(), await books.items("imports"), await books.version()) == ([], [], 0)

    first, again = await books.send(rows(1, 2)), await books.send(rows(1, 2))
    assert [(result["added"], result["duplicates"]) for result in (first, again)] == [(2, 0), (0, 2)]
    assert (await books.quantities(), await books.version()) == (["2", "1"], 1)


async def test_a_question_is_answered_by_a_form_field(books):
    text = f"{HEADER}04/03/2025,share,{INFY},,buy,1,5"
    (question,) = (await books.send(text, 422))["questions"]
    result = await books.send(text, answers={question["field"]: "mdy"})
    assert result["first_date"] == "2025-04-03"


async def test_undo_keeps_what_another_import_or_the_user_also_entered(books):
    by_hand = {"date": "2025-03-01", "kind": "share", "isin": INFY, "quantity": "1", "price": "1500"}
    await books.call("POST", "trades", 201, json=by_hand)
    first, second = await books.send(rows(1, 2, 3)), await books.send(rows(3, 4))
    await (await books.another()).call("DELETE", f"imports/{first['id']}", 404)
    assert await books.call("DELETE", f"imports/{first['id']}") == {"removed": 1}
    assert await books.quantities() == ["4", "3", "1"]
    await books.call("DELETE", f"imports/{second['id']}")
    assert (await books.quantities(), await books.items("imports")) == (["1"], [])


async def test_imports_at_the_same_time_double_nothing(books):
    results = await asyncio.gather(*(books.send(rows(1, 2, 3 + n % 2)) for n in range(8)))
    assert sum(result["added"] for result in results) == 4
    assert await books.quantities() == ["4", "3", "2", "1"]


async def test_an_export_imports_to_the_same_books_and_holds_no_formula(books):
    day = {"date": "2025-03-01"}
    for trade in (
        {"kind": "gold", "quantity": "18.4", "karat": "22", "amount": "146280"},
        {"kind": "coin", "symbol": "shib", "quantity": "3000000", "price": "0.000000701", "coin_id": "-x"},
        {"kind": "bond", "name": '=HYPERLINK("x")', "quantity": "3", "amount": "1000", "folio": "+1"},
    ):
        await books.call("POST", "trades", 201, json=day | trade)
    await books.call("POST", "balances", 201, json=day | {"account": "@loan", "amount": "-5000.5"})
    exported = (await books.system.api.get(f"{books.path}/export")).content

    with zipfile.ZipFile(io.BytesIO(exported)) as archive:
        text = "".join(archive.read(name).decode("utf-8-sig") for name in archive.namelist())
    risky = [cell for row in csv.reader(io.StringIO(text)) for cell in row if cell.startswith(tuple("=+-@"))]
    assert risky == ["-5000.5"]

    async def contents(portfolio):
        trades = await portfolio.items("trades")
        for trade in trades:
            trade.update(id=0, by_hand=None, amount=float(trade["amount"]))
        return trades, await portfolio.items("balances")

    copy = await books.another()
    first = await copy.send(exported)
    assert await contents(copy) == await contents(books)
    assert [(await books.send(exported))[key] for key in ("added", "balances")] == [0, 0]
    await copy.call("DELETE", f"imports/{first['id']}")
    assert await contents(copy) == ([], [])


async def test_entries_by_hand_are_checked_and_can_be_deleted(books):
    trade = {"date": "2025-03-01", "kind": "share", "symbol": "INFY", "quantity": "1", "price": "5"}
    for fault, cause in (
        ({"date": "2999-01-01"}, "in the future"),
        ({"symbol": None}, "no ISIN, symbol or name"),
        ({"amount": "5"}, "either the price"),
        ({"quantity": "1e400"}, "quantity"),
        ({"isin": "IN\0E"}, "not an ISIN"),
    ):
        assert cause in (await books.call("POST", "trades", 422, json=trade | fault))["detail"]
    added = await books.call("POST", "trades", 201, json=trade)
    await (await books.another()).call("DELETE", f"trades/{added['id']}", 404)
    await books.call("DELETE", f"trades/{added['id']}", 204)

    for account, amount in (("Bank", "1"), ("Bank", "2"), ("Cash", "3"), ("Loan", "-4")):
        await books.call(
            "POST", "balances", json={"account": account, "date": "2025-03-01", "amount": amount}
        )
    await books.call("DELETE", "balances", 204, params={"account": "Cash", "date": "2025-03-01"})
    clash = await books.send("account,date,balance\nBank,2025-03-01,9\nBank,2025-04-01,7")
    assert clash["left_out"][0]["reason"] == "the books have another balance on 2025-03-01"
    assert [balance["amount"] for balance in await books.items("balances")] == ["2", "7", "-4"]
    assert await books.quantities() == []


async def test_a_name_imported_before_there_were_lists_can_be_matched_later(books):
    text = "Date,Scheme,Type,Units,NAV\n2025-03-04,Parag Parikh Flexi,Purchase,10,80"
    await books.send(text)
    assert await books.items("unmatched") == []
    await books.system.db.execute(
        "INSERT INTO listings (isin, source, name, seen_on) VALUES ($1, 'amfi', $2, '2025-01-01')",
        FLEXI,
        "Parag Parikh Flexi Cap Fund - Direct Plan - Growth",
    )
    (question,) = await books.items("unmatched")
    await books.call(
        "POST", "unmatched", json={"instrument": question["field"], "isin": question["choices"][0]["value"]}
    )
    assert [trade["instrument"] for trade in await books.items("trades")] == [FLEXI]
    assert (await books.send(text))["added"] == 0


async def test_large_files_and_workbooks_are_read_in_a_process_of_their_own(books):
    assert (await books.send(rows(*[1, 2, 3] * 2000)))["added"] == 6000
    table = [HEADER.strip().split(","), ["2025-03-01", "share", INFY, "INFY", "buy", 1, 1500]]
    assert (await books.send(workbook(Trades=table)))["duplicates"] == 1
    assert "row 3" in (await books.send(workbook(Trades=[*table, ["soon", *table[1][1:]]]), 422))["detail"]
    assert "20 MB" in (await books.send(b"x" * (20 * 2**20 + 1), 413))["detail"]


async def test_a_reader_that_dies_is_a_refusal():
    with pytest.raises(Refused, match="more memory"):
        await apart.run(bytearray, 2**50)
