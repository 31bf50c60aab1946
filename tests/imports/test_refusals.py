"""Faults are named, doubts are asked about, and limits hold."""

import io
import zipfile
from datetime import date

import pytest

from ebenezer.ledger.importing.outcome import MAX_BYTES, MAX_ROWS, Refused, TooLarge
from tests.imports.samples import FLEXI, INFY, Portfolio, held, workbook, zipped

HEADER = "date,kind,isin,symbol,side,quantity,price\n"
GOOD = "2025-03-04,share,,INFY,buy,10,1500\n"


def refusal(data, answers=None):
    with pytest.raises(Refused) as raised:
        Portfolio().load(data, answers)
    return raised.value


def asked(data, answers=None):
    return {q.field: [choice.value for choice in q.choices] for q in refusal(data, answers).questions}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2025-02-30,share,,INFY,buy,1,5", '"2025-02-30" is not a date'),
        ("2031-02-03,share,,INFY,buy,1,5", "in the future"),
        (",share,,INFY,buy,1,5", "the date is missing"),
        ("2025-03-04,share,,INFY,buy,ten,5", 'the quantity "ten" is not a number'),
        ("2025-03-04,share,,INFY,buy,NaN,5", "not a number"),
        ("2025-03-04,share,,INFY,buy,1e40,5", "out of range"),
        ("2025-03-04,share,,INFY,buy,1e14,1e14", "out of range"),
        ("2025-03-04,share,,INFY,buy,-1,5", "below zero"),
        ("2025-03-04,fund,INF879O01027,,buy,-1,5", "no earlier row"),
        ("2025-03-04,share,,INFY,buy,0,5", "the quantity is zero"),
        ("2025-03-04,share,,INFY,buy,1,-5", "below zero"),
        ("2025-03-04,share,,INFY,buy,1,", "the price is missing"),
        ("2025-03-04,share,,INFY,hold,1,5", "neither buy nor sell"),
        ("2025-03-04,share,,INFY,hold,,5", "neither buy nor sell"),
        ("2025-03-04,share,,INFY,,1,5", "the side (buy or sell) is missing"),
        ("2025-03-04,house,,INFY,buy,1,5", 'the kind "house"'),
        ("2025-03-04,share,INE009,,buy,1,5", "is not an ISIN"),
        ("2025-03-04,share,,,buy,1,5", "no ISIN, symbol or name"),
        ("2025-03-04,share,,INFY,buy,1,500,5", "more cells than the header"),
        ("2025-03-04,share,,INFY", "missing"),
        ('2025-03-04,share,,"INFY,buy,1,5', "a quote is never closed"),
        ("2025-03-04;share;;INFY;buy;1;5", "no ISIN, symbol or name"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(row, cause):
    (problem,) = refusal(f"{HEADER}{GOOD}{row}\n{GOOD}").problems
    assert problem.where == "row 3"
    assert cause in problem.reason


def test_a_file_cut_inside_its_last_row_is_refused():
    text = "date,symbol,side,quantity,price,trade id\n2025-03-04,INFY,buy,1,1500,7\n2025-03-04,INFY,buy,1,15"
    assert "cut short" in refusal(text).detail


def test_an_unquoted_thousand_is_not_read_as_a_price_and_a_fee():
    text = "date,symbol,side,quantity,price,fees\n2025-03-04,INFY,buy,1,5,\n2025-03-04,INFY,buy,1,1,500,"
    assert "needs quotes" in refusal(text).detail


def test_an_amount_that_the_quantity_and_price_do_not_give_is_refused():
    text = "Date,Symbol,Side,Qty,Price,Amount\n2025-03-04,INFY,buy,2,1500,150000"
    assert "does not come to" in refusal(text).detail


def test_a_statement_whose_rows_do_not_reach_its_balance_is_refused():
    text = f"""folio,isin,date,type,units,nav,balance
7,{FLEXI},2025-03-04,PURCHASE,10,80,10
7,{FLEXI},2025-05-04,PURCHASE,10,80,30"""
    assert "ends with 30 units, but its rows add up to 20" in refusal(text).detail


AMBIGUOUS = "Date,Symbol,Side,Qty,Price\n04/03/2025,INFY,buy,1,5\n06/05/2025,INFY,buy,1,5\n"


@pytest.mark.parametrize(("order", "day"), [("dmy", date(2025, 3, 4)), ("mdy", date(2025, 4, 3))])
def test_ambiguous_dates_are_asked_about(order, day):
    assert asked(AMBIGUOUS) == {"date_order": ["dmy", "mdy"]}
    assert Portfolio().load(AMBIGUOUS, {"date_order": order}).added[0].trade.day == day


@pytest.mark.parametrize(
    ("text", "day"),
    [
        (AMBIGUOUS + "13/05/2025,INFY,buy,1,5", date(2025, 3, 4)),
        (AMBIGUOUS + "07/13/2025,INFY,buy,1,5", date(2025, 4, 3)),
        ("From 01-03-2025 to 31-05-2025\n" + AMBIGUOUS, date(2025, 3, 4)),
        ("From 01-04-2025 to 30-09-2025\n" + AMBIGUOUS, date(2025, 4, 3)),
        ("Date,Symbol,Side,Qty,Price,Time\n4/3/2025,INFY,buy,1,5,2025-04-03T10:00:00", date(2025, 4, 3)),
    ],
)
def test_the_rest_of_the_file_can_settle_the_order_of_dates(text, day):
    assert Portfolio().load(text).added[0].trade.day == day


def test_dates_written_both_ways_are_a_fault():
    text = AMBIGUOUS + "13/05/2025,INFY,buy,1,5\n05/14/2025,INFY,buy,1,5"
    assert [problem.where for problem in refusal(text).problems] == ["row 5"]


def test_a_number_that_reads_two_ways_is_asked_about():
    text = "Date;Symbol;Side;Qty;Price\n2025-03-04;INFY;buy;1.200;5"
    assert "decimal_mark" in asked(text)
    assert held(text, {"decimal_mark": "comma"}) == {INFY: (1200, 6000)}


def test_unknown_columns_are_asked_about_until_the_file_can_be_read():
    text = "When,What,Way,How many,Each\n2025-03-04,INFY,Buy,10,1500"
    known = {"date": "When", "symbol": "What", "quantity": "How many", "price": "Each"}
    answers = {}
    for role, label in known.items():
        assert label in asked(text, answers)[f"column:{role}"]
        answers[f"column:{role}"] = label
    assert held(text, answers) == {INFY: (10, 15000)}


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ("Date,Symbol,Qty,Price\n2025-03-04,INFY,10,1500", "column:side"),
        ("Date,Symbol,Side,Qty,Qty,Price\n2025-03-04,INFY,buy,10,4,1500", "column:quantity"),
        ("Booked,Symbol,Qty,Avg price\n2025-03-04,INFY,10,1500", "column:date"),
        ("Date,Symbol,Side,Qty,Price,Status\n2025-03-04,INFY,buy,9,5,Partly done", "status:partly done"),
        ("Date,Symbol,Side,Qty,Price\n2025-03-04,INFY,Split,9,0", "side:split"),
        ("Date,Symbol,Type,Qty,Buy price\n2025-03-04,INFY,CR,9,5\n2025-03-05,INFY,DR,9,5", "column:side"),
        ("Date,Symbol,Type,Order,Qty,Price\n2025-03-04,INFY,SIP,Sell,9,5", "column:side"),
        ("Symbol,Qty,Pledged Qty,Avg Price\nINFY,6,2,1500", "pledged"),
        (zipped({"me/a.csv": HEADER + GOOD, "mother/a.csv": HEADER + GOOD}), "folder"),
    ],
)
def test_what_could_change_a_quantity_is_never_guessed(text, field):
    assert field in asked(text)


def test_each_sheet_is_asked_about_by_itself():
    header = ["Date", "Symbol", "Qty", "Price"]
    data = workbook(In=[header, ["2025-03-04", "INFY", 9, 5]], Out=[header, ["2025-03-05", "INFY", 4, 5]])
    assert "column:side:2" in asked(data, {"column:side": "buy"})
    assert held(data, {"column:side": "buy", "column:side:2": "sell"}) == {INFY: (5, 25)}


def test_dates_that_a_spreadsheet_half_converted_are_asked_about():
    rows = [[day, "INFY", "buy", 1, 5] for day in (date(2025, 4, 3), "20/03/2025")]
    data = workbook(Trades=[["Date", "Symbol", "Side", "Qty", "Price"], *rows])
    assert "date_cells" in asked(data)
    added = Portfolio().load(data, {"date_cells": "swapped"}).added
    assert [entry.trade.day for entry in added] == [date(2025, 3, 4), date(2025, 3, 20)]


def test_a_name_in_doubt_is_asked_about_once():
    text = "Date,Scheme,Type,Units,NAV\n2025-03-04,Parag Parikh Flexi Cap,Purchase,10,80"
    field = "match:PARAG PARIKH FLEXI CAP"
    assert set(asked(text)[field]) == {FLEXI, "INF879O01019", "keep"}
    for answer, instrument in ((FLEXI, FLEXI), ("keep", "PARAG PARIKH FLEXI CAP")):
        portfolio = Portfolio()
        portfolio.load(text, {field: answer})
        assert portfolio.held == {instrument: (10, 800)}
        assert portfolio.load(text).added == []


def test_the_start_of_another_companys_name_is_no_match():
    assert "match:TATA MOTORS" in asked("Date,Company,Side,Qty,Price\n2025-03-04,Tata Motors,buy,1,5")


def bomb():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a.csv", HEADER)
        archive.getinfo("a.csv").file_size = 2**30
    return packed.getvalue()


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: b"x" * (MAX_BYTES + 1), "20 MB"),
        (lambda: HEADER + GOOD * (MAX_ROWS + 1), "200,000 rows"),
        (lambda: HEADER + "1," * 300, "columns"),
        (bomb, "unpacks to"),
        (lambda: "[" * 100_000, "nested"),
        (lambda: '{"a":' * 30 + "1" + "}" * 30, "nested"),
    ],
)
def test_a_file_past_a_limit_is_refused(make, limit):
    refused = refusal(make())
    assert isinstance(refused, TooLarge)
    assert limit in refused.detail


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"%PDF-1.7", "PDF"),
        (b"PK\x03\x04cut", "damaged"),
        (HEADER, "no rows"),
        ("hi", "No table"),
    ],
)
def test_a_file_that_is_no_table_says_so(data, cause):
    assert cause in refusal(data).detail
