"""Order books, statements of profit and home-made sheets. All are model-written."""
# ruff: noqa: E501

import io
import zipfile
from datetime import date
from decimal import Decimal
from itertools import permutations

import openpyxl
import pytest

from ebenezer.ledger.importing import exporting, reader
from ebenezer.ledger.importing.outcome import Refused
from tests.imports.samples import FLEXI, INFY, RELIANCE, Portfolio, held, workbook

PLAIN = "Date,Symbol,Side,Qty,Price\n2025-03-04,INFY,Buy,10,1500\n2025-03-20,INFY,Sell,4,1600\n"
LOTS = "Symbol,Qty,Buy Date,Buy Price,Sell Date,Sell Price\n"
CONTRACTS = (
    "NIFTY27MAR25C23000",
    "NIFTY27MAR25F",
    "Reliance Futures",
    "OPT-NIFTY-27-Mar-2025-23000-C-E",
    "NIFTY 27MAR2025 P 23000",
    "USDINR 27MAR25",
    "BANKNIFTY",
    "IO CE NIFTY 27Mar2025 23000",
)


def book(**sheets):
    return workbook(
        **{name: [line.split(",") for line in text.splitlines()] for name, text in sheets.items()}
    )


# Each ends with 6 Infosys that cost 1,500 apiece.
SIX_LEFT = {
    "a pending quantity": """Date,Symbol,Side,Qty,Pending Qty,Price,Status
2025-03-04,INFY,Buy,40,30,1500,Open
2025-03-05,INFY,Buy,9,9,1500,Open
2025-03-05,INFY,Buy,9,0,1500,Cancelled
2025-03-20,INFY,Sell,4,0,1600,Executed""",
    "filled out of ordered": """Time,Type,Instrument,Qty.,Avg. price,Status
2025-03-04 09:31:07,BUY,INFY,10/40,1500,CANCELLED
2025-03-05 09:31:07,BUY,TCS,0/5,0,REJECTED
2025-03-20 09:31:07,SELL,INFY,4/4,1600,COMPLETE""",
    "a quantity done": "Date,Symbol,Side,Qty,Qty Done,Price\n2025-03-04,INFY,B,40,6,1500",
    "a remark that cancels": """Date,Symbol,Side,Qty,Price,Remarks
2025-03-04,INFY,B,6,1500,long term
2025-03-05,INFY,B,5,1500,Cancelled""",
    "an order by telephone": "Date,Symbol,Side,Qty,Price,Product\n2025-03-04,INFY,B,6,1500,Call n Trade",
    "a word for a trade id": "Date,Symbol,Side,Qty,Price,Trade No\n"
    + "2025-03-04,INFY,B,3,1500,offmarket\n" * 2,
    "contracts known only by name": PLAIN + "".join(f"2025-03-05,{name},B,75,10\n" for name in CONTRACTS),
    "a BSE group": PLAIN.replace("INFY,Sell", "BSE:INFY-A,Sell"),
    "a buyback": PLAIN.replace("Sell", "Buyback") + "2025-03-31,INFY,Closing Balance,6,",
    "words beside the figures": "Date,Symbol,Side,Qty,Price\n4 March 2025 at 10:00 am,INFY,Buy,10 shares,@1500\n2025-03-20 09.31.07,INFY,Sell,4 nos,1600",
    "debits and credits": """Trade Date,Scrip,B/S,Qty,Rate,Net Amount
04.03.2025,INFY,B,10,1500,"15,020.00 Dr"
20.03.2025,INFY,S,(4),1600,"6,390.00 Cr"
""",
    "a running total": "Date,Symbol,Side,Txn Qty,Price,Holding Qty\n2025-03-04,INFY,B,10,1500,10\n2025-03-20,INFY,S,4,1600,6",
    "bought and sold": "Date,Company,Bought,Sold,Price,Balance\n2025-03-04,Infosys,10,,1500,10\n2025-03-20,Infosys,,4,1600,6",
    "dated subtotals": """Date,Symbol,Qty,Price
2025-03-04,INFY,10,1500
2025-03-04,Total for the day,10,1500
2025-03-20,INFY,-4,1600
2025-03-20,INFY Total,6,1500""",
    "totals and notices": PLAIN
    + ",Total,Buy,10,\n,,,14,\nNet P&L,400,Charges,Nil,20\nNote: prices, as shown, are, per unit",
    "subtotals of holdings": "Stock,Qty,Avg Price\nINFY,6,1500\nIT Total,6,1500\nTotal Equity,6,1500",
    "holdings month by month": "As on,Stock,Qty,Avg Price\n2025-03-04,INFY,10,1500\n2025-03-04,TCS,1,5\n2025-03-31,INFY,6,1500",
    "T1 units": "Symbol,Free Qty,T1 Qty,Avg Price\nINFY,4,2,1500",
    "an open quantity": "Symbol,Quantity,Buy Value,Sell Value,Open Quantity,Open Value\nINFY,4,6000,6400,6,9000",
    "a contract note": """Trade Date:,20/03/2025
,Buy,,Sell,
Security Name / Symbol,Quantity,WAP,Quantity,WAP
INFOSYS LTD,10,1500,4,1600
Total,10,,4,""",
    "a journal": "Entry Date,Stock,Type,Qty,Entry Price,Exit Date,Exit Price\n2025-03-04,INFY,Buy,4,1500,2025-03-20,1600\n2025-03-04,INFY,Buy,6,1500,,",
    "open lots": """Name of the Stock,Date of Purchase,No. of Shares,Buying Price,Date of Sale,Selling Price,Status
Infosys,2025-03-04,4,1500,2025-03-20,1600,Closed
Infosys,2025-03-04,6,1500,,,Open""",
    "lots of one trade": "Symbol,Qty,Buy Date,Buy Price,Sell Date,Sell Price,Trade ID\nINFY,6,2025-03-04,1500,2025-03-20,1600,7\nINFY,6,2025-03-04,1500,,,7",
    "lots on three sheets": book(
        FY25=LOTS + "INFY,6,2025-03-04,1500,2025-03-20,1600",
        FY26=LOTS + "INFY,6,2025-03-04,1500,2025-06-20,1600",
        Held="Symbol,Qty,Buy Date,Buy Price\nINFY,6,2025-03-04,1500",
    ),
    "dates that only another table settles": f"Sold\n{LOTS}INFY,4,04-03-2025,1500,20-03-2025,1600\nHeld\nSymbol,Qty,Buy Date,Buy Price\nINFY,6,04-03-2025,1500",
    "sides as headings": "BUY\nDate,Stock,Qty,Price\n2025-03-04,INFY,10,1500\nSELL\nDate,Stock,Qty,Price\n2025-03-20,INFY,4,1600",
    "sides as sheets": book(
        Purchases="Date,Stock,Qty,Price\n2025-03-04,INFY,10,1500",
        Sales="Date,Stock,Qty,Price\n2025-03-20,INFY,4,1600",
    ),
    "summaries and other business": book(
        Trades=PLAIN,
        Summary="Share,Qty,Avg price\nINFY,6,1500",
        Realised="Share,Qty,Buy value,Sell value\nINFY,4,6000,6400",
        Dividends="Date,Share,No. of shares,Total\n2025-03-25,INFY,6,132",
    ),
    "a web page's merged cells": """<table><tr><th rowspan=2>Scrip<th rowspan=2>Date<th colspan=2>Buy<th colspan=2>Sell
<tr><th>Qty<th>Rate<th>Qty<th>Rate
<tr><td rowspan=2>INFY<td>4-Mar-25<td>10<td>1500<td colspan=2>
<tr><td>20-Mar-25<td colspan=2><td>4<td>1600</table>""",
}


@pytest.mark.parametrize("layout", SIX_LEFT)
def test_a_layout_is_read_unasked_and_only_once(layout):
    portfolio = Portfolio()
    portfolio.load(SIX_LEFT[layout])
    assert portfolio.held == {INFY: (6, 9000)}
    assert portfolio.load(SIX_LEFT[layout]).added == []


@pytest.mark.parametrize(
    ("data", "answers"),
    [
        (
            "Date,Symbol,Side,Lot,Price,Total Qty\n2025-03-04,INFY,B,10,1500,10\n2025-03-20,INFY,S,4,1600,6",
            {"column:quantity": "Lot"},
        ),
        (
            "Date,Stock,Qty,Price,Net Amount\n2025-03-04,INFY,10,1500,-15000\n2025-03-20,INFY,4,1600,6400",
            {"column:side": "minus_buy"},
        ),
        (PLAIN.replace("Price", "Purchase Price"), {"column:price": "Purchase Price"}),
        (book(INFY=PLAIN.replace("INFY,", "").replace("Symbol,", "")), {"column:symbol": "sheet"}),
        (book(Mine=PLAIN, Plans="Date,Stock,Qty,Price\n2025-03-04,TCS,1,5"), {"column:side:2": "skip"}),
    ],
)
def test_a_question_has_an_answer_that_reads_the_file(data, answers):
    with pytest.raises(Refused) as raised:
        held(data)
    assert [question.field for question in raised.value.questions] == list(answers)
    assert held(data, answers) == {INFY: (6, 9000)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Date,Metal,Side,Weight (kg),Price\n2025-03-04,Silver,Buy,1,98000", "plain units"),
        ("Date,Symbol,Side,Qty,Amount (Rs lakh)\n2025-03-04,INFY,Buy,100,1.5", "plain units"),
        ("Date,Symbol,Side,Qty,Amount\n2025-03-04,INFY,Buy,10000,1.5 Cr", "not a number"),
        ("Buy,,,Sell,,\nDate,Stock,Qty,Date,Stock,Qty\n2025-03-04,INFY,1,2025-03-05,TCS,1", "side by side"),
        ("Stock,Buy Date,Qty,Price,Sold?\nINFY,2025-03-04,6,1500,Yes", "purchase or a sale"),
        (
            "Trade Date: 2025-03-04\nSymbol,Side,Qty,Price\nINFY,B,1,5\nTrade Date: 2025-03-05\nINFY,B,2,5",
            "the date",
        ),
    ],
)
def test_what_would_be_misread_is_not_read(text, cause):
    with pytest.raises(Refused, match=cause):
        held(text)


def test_a_merged_name_is_each_rows():
    opened = openpyxl.Workbook()
    for line in ("", *PLAIN.splitlines()):
        opened.active.append([None, *line.split(",")])
    opened.active.merge_cells("C3:C4")
    opened.save(saved := io.BytesIO())
    assert held(saved.getvalue()) == {INFY: (6, 9000)}


def test_a_fund_statement_may_name_each_scheme_above_its_rows():
    assert held(f"""Date,Transaction,Amount,Units,NAV
Parag Parikh Flexi Cap - ISIN: {FLEXI},,,,
05-Feb-2025,SIP Registered,,,
05-Feb-2025,SIP Purchase,8000,100,80
18-Jun-2025,Redemption,(3600),(40),90
UTI Nifty 50 - ISIN: INF789F01XA0,,,,
05-Feb-2025,Purchase,160,1,160""") == {FLEXI: (60, 4800), "INF789F01XA0": (1, 160)}


def test_a_depositorys_statement_gives_units_of_unknown_cost():
    text = f"Statement of holdings\nISIN,Current Bal,Pledge Qty,Market Price,Value\n{RELIANCE},6,2,1500,9000"
    assert held(text) == {RELIANCE: (6, 0)}


def test_coins_and_bullion_are_known_without_a_kind():
    added = (
        Portfolio()
        .load("""date,symbol,side,quantity,price,karat
2025-03-04,btc,buy,1,5,
2025-03-04,Ethereum,buy,1,5,
2025-03-04,Gold,buy,1,5,
2025-03-04,Gold chain,buy,1,5,22K
2025-03-04,GOLDBEES,buy,1,5,
2025-03-04,SILVER,buy,1,5,""")
        .added
    )
    assert [(e.trade.kind, e.trade.instrument, e.trade.karat) for e in added] == [
        ("coin", "BTC", None),
        ("coin", "ETH", None),
        ("gold", "GOLD", 24),
        ("gold", "GOLD", 22),
        ("share", "GOLDBEES", None),
        ("share", "SILVER", None),
    ]


def test_a_gold_etf_is_units_and_not_grams():
    text = "date,kind,symbol,side,quantity,price\n2025-03-04,gold,GOLDBEES,buy,10,80\n2025-03-04,gold,Coin 10g,buy,10,9000"
    assert held(text) == {"GOLDBEES": (10, 800), "GOLD-24K": (10, 90000)}


def test_an_exchange_may_call_the_quantity_an_amount():
    text = "Timestamp,Coin,Type,Amount,Price (INR),Total (INR)\n2025-03-04,btc,buy,0.015,8000000,120000"
    assert held(text) == {"BTC": (Decimal("0.015"), 120000)}


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "files",
    [
        (PLAIN, LOTS + "INFY,4,2025-03-04,1500,2025-03-20,1600"),
        (PLAIN, LOTS + "INFY,4,2025-03-04,1500,2025-03-20,1600\nINFY,6,2025-03-04,1500,,"),
        (
            LOTS + "INFY,2,2025-03-04,1500,2025-03-20,1600",
            LOTS + "INFY,2,2025-03-04,1500,2025-06-20,1600",
            "Date,Symbol,Side,Qty,Price\n2025-03-04,INFY,Buy,10,1500",
        ),
    ],
)
def test_a_sold_lot_is_a_part_of_its_trade_and_not_another(files, step):
    portfolio = Portfolio()
    for text in files[::step]:
        portfolio.load(text)
    assert portfolio.held == {INFY: (6, 9000)}
    assert [portfolio.load(text).added for text in files] == [[]] * len(files)


@pytest.mark.parametrize(("limit", "value"), [("MAX_ROWS", 7), ("MAX_BYTES", 1400)])
def test_books_too_large_for_one_import_are_exported_in_files_that_fit(monkeypatch, limit, value):
    portfolio, copy = Portfolio(), Portfolio()
    days = [date.fromordinal(739_000 + n // 3) for n in range(600)]
    portfolio.load("date,isin,side,quantity,price\n" + "".join(f"{day},{INFY},buy,1,5\n" for day in days))
    monkeypatch.setattr(exporting, limit, value)
    monkeypatch.setattr(reader, "MAX_ROWS", 7)
    with zipfile.ZipFile(io.BytesIO(exporting.export(portfolio.entries, []))) as archive:
        for name in archive.namelist():
            if name != "balances.csv":
                assert len(archive.read(name)) <= 1400
                copy.load(archive.read(name))
    assert copy.held == {INFY: (600, 3000)}


def test_a_fund_statement_gives_the_same_units_in_any_order():
    rows = [
        f"7,{FLEXI},2025-03-04,{line}"
        for line in ("PURCHASE,10,800,15", "STAMP_DUTY_TAX,,0.04,", "PURCHASE,20,1600,35")
    ] + [f"7,{FLEXI},2025-04-04,{line}" for line in ("PURCHASE,3,240,38", "REVERSAL,-3,-240,35")]
    for order in permutations(rows):
        assert held("\n".join(["folio,isin,date,type,units,amount,balance", *order])) == {FLEXI: (35, 2400)}
