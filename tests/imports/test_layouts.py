"""Layouts in the manner of other brokers. They are model-written from memory, not real downloads."""
# ruff: noqa: E501

import json
from decimal import Decimal

import pytest

from tests.imports.samples import FLEXI, INFY, RELIANCE, TCS, Portfolio, held, workbook, zipped

# Each buys 10 Infosys at 1,500 and sells 4.
SHARES = {
    "two price columns, and a row for the brokerage": """
Scrip/Contract,Buy/Sell,Buy Price,Sell Price,Quantity,Brokerage,GST,Order Type,Segment,Exchange,Trade ID,Date
INFOSYS LIMITED,Buy,1500,,10,0,0,Delivery,CAPITAL,NSE,11,2025-03-04
INFOSYS LIMITED,Buy,,,0,20,3.6,Delivery,CAPITAL,NSE,,2025-03-04
OPTIDX NIFTY Mar 27 2025 22000.00 CE (BT),Buy,100,,75,20,3.6,Carry,FUTURES,NSE,12,2025-03-05
INFOSYS LIMITED,Sell,,1600,4,0,0,Delivery,CAPITAL,NSE,13,2025-03-20""",
    "a total that has the charges in it": """
Trade Date,Trade Time,Security Name,ISIN,Transaction Type,Product Type,Quantity,Market Rate,Total,Brokerage,Total Charges
04/03/2025,10:01:00,Infosys Ltd,INE009A01021,Buy,Cash,10,1500,15040,30,40
20/03/2025,10:01:00,Infosys Ltd,INE009A01021,Sell,Cash,4,1600,6380,15,20""",
    "B and S, with a total and a repeated header": """
Trd Dt,Trd No.,Exch,Scrip Name,B/S,Qty,Mkt Price,Mkt Value,Net Amount
04-Mar-25,1,NSE,INFOSYS LTD,B,10,"1,500.00","15,000.00","-15,040.00"
Trd Dt,Trd No.,Exch,Scrip Name,B/S,Qty,Mkt Price,Mkt Value,Net Amount
20-Mar-25,2,NSE,INFOSYS LTD,S,4,"1,600.00","6,400.00","6,380.00"
,,,Grand Total,,14,,"21,400.00",
1. This report is made by a computer.""",
    "separate buy and sell columns": """
Date,Scrip Name,Exchange,Buy Qty.,Buy Value,Sell Qty.,Sell Value,Brokerage,Gross Amount
04 Mar 2025,Infosys,NSE,10,15000,1,1510,0,-13490
20 Mar 2025,Infosys,NSE,0,0,3,4800,0,4800
20 Mar 2025,NIFTY 27 MAR 22000 CALL,NSE,75,4800,0,0,0,4800
Total,,,85,19800,4,6310,0,""",
    "a header of two lines": """
,,Buy,,Sell,
Date,Symbol,Qty,Rate,Qty,Rate
2025-03-04,INFY,10,1500,-,-
2025-03-20,INFY,-,-,4,1600""",
    "a purchase and its sale on one row": """
Stock name,ISIN,Quantity,Buy date,Buy price,Sell date,Sell price,Realised P&L
INFOSYS,INE009A01021,4,04-03-2025,1500,20-03-2025,1600,400
INFOSYS,INE009A01021,6,04-03-2025,1500,NA,NA,""",
    "signed quantities": "Date|Ticker|Shares|Price\n2025-03-04|NSE:INFY-EQ|10|1500\n2025-03-20|INFY.BO|(4)|1600",
    "a type that is not the side": """
Date,Script,ISIN,Type,Product Type,Order Type,Dir,Quantity,Price
"March 4, 2025",500209,INE009A01021,Equity,Delivery,Limit,Buy,10,1500
20th March 2025,500209,INE009A01021,Equity,Delivery,Market,Sell,4,1600""",
    "an order book with a part fill": """
Time,Type,Instrument,Order Qty,Qty,Filled Qty,Price,Avg. price,Status
2025-03-04 09:15:01,BUY,INFY,25,25,10,1510,1500,CANCELLED
2025-03-05 09:15:01,BUY,INFY,5,5,0,1400,0,REJECTED
2025-03-20 09:15:01,SELL,INFY,4,4,4,0,1600,COMPLETE""",
    "a status under a header that we do not know": """
Date,Symbol,Side,Qty,Rate,Outcome
2025-03-04,INFY,Buy,10,1500,Traded
2025-03-05,INFY,Buy,99,1500,Cancelled
2025-03-20,INFY,Sell,4,1600,Traded""",
    "futures marked only in a spare column": """
Date,Instrument,Symbol,Side,Trade Qty,Rate,Status,Cur
2025-03-04,EQ,INFY,Buy,10,1500,Traded,INR
2025-03-05,FUTSTK,INFY,Buy,400,1500,Traded,INR
2025-03-05,EQ,INFY,Buy,7,1500,Cancelled,INR
2025-03-05,EQ,INFY,Buy,9,18,Traded,USD
2025-03-20,EQ,INFY,Sell,4,1600,Traded,INR""",
    "futures under a heading of their own": """
Equity
Date,Symbol,Side,Qty,Rate
2025-03-04,INFY,Buy,10,1500
F&O Trades
Date,Symbol,Side,Qty,Rate
2025-03-05,INFY,Buy,400,1500
Equity
2025-03-20,INFY,Sell,4,1600""",
    "a dated total for each day": """
Date,Symbol,Buy Qty,Buy Rate,Sell Qty,Sell Rate
2025-03-04,INFY,10,1500,4,1600
2025-03-04,Day Total,10,1500,4,1600""",
    "an amount that has the charges in it": """
Date,Symbol,Side,Qty,Rate,Brokerage,Amount
2025-03-04,INFY,Buy,10,1500,20,15020
2025-03-20,INFY,Sell,4,1600,20,6380""",
    "decimal commas": "Date;ISIN;Side;Qty;Price\n04.03.2025;INE009A01021;buy;10;1.500,00\n"
    "20.03.2025;INE009A01021;sell;4;1.600,5",
    "rupee signs and month-first dates": "Date\tSymbol\tAction\tQty\tPrice (₹)\n3/4/25\tinfy\tBought\t10\t₹ 1,500\n"
    "3/20/25\tINFY\tSold\t-4\tRs. 1,600/-",
    "a web page saved as a workbook": """<html><table><tr><td><table>
<tr><th>Date</th><th>Stock Name</th><th>Action</th><th>Qty</th><th>Rate</th></tr>
<tr><td>04-Mar-2025</td><td><b>Infosys Ltd</b></td><td>Buy</td><td>10</td><td>1,500.00</td></tr>
<tr><td>20-Mar-2025</td><td>Infosys&nbsp;Ltd</td><td>Sell</td><td>4</td><td>1,600.00</td></tr>
</table></td></tr></table></html>""",
    "an API's reply": json.dumps(
        {
            "data": [
                {
                    "tradingSymbol": "INFY",
                    "transactionType": side,
                    "tradedQuantity": units,
                    "tradedPrice": 1500,
                }
                | {"exchangeSegment": "NSE_EQ", "exchangeTime": "2025-03-04 10:00:00", "expiry": "1970-01-01"}
                for side, units in (("BUY", 10), ("SELL", 4))
            ]
        }
    ),
}


@pytest.mark.parametrize("layout", SHARES)
def test_a_layout_of_shares_is_read(layout):
    assert held(SHARES[layout]) == {INFY: (6, 9000)}


FUNDS = {
    "today's NAV beside the trade's": """
Date, Folio Number, Name of the Fund, Order, Units, NAV, Current Nav, Amount (INR)
2025-03-20,77,Parag Parikh Flexi Cap Growth Direct Plan,sell,40,90,95,3600
2025-03-04,77,Parag Parikh Flexi Cap Growth Direct Plan,buy,100,80,95,8000""",
    "a registrar's words": """
MF_NAME,INVESTOR_NAME,PAN,FOLIO_NUMBER,SCHEME_NAME,Type,TRADE_DATE,TRANSACTION_TYPE,AMOUNT,UNITS,PRICE
PPFAS,A Person,ABCDE1234F,77,Parag Parikh Flexi Cap Fund-Dir-Growth,Equity,04-MAR-2025,Purchase Systematic,8000,100,80
PPFAS,A Person,ABCDE1234F,77,Parag Parikh Flexi Cap Fund-Dir-Growth,Equity,05-MAR-2025,Address Updated from KRA,0,0,0
PPFAS,A Person,ABCDE1234F,77,Parag Parikh Flexi Cap Fund-Dir-Growth,Equity,06-MAR-2025,SIP Purchase,810,10,81
PPFAS,A Person,ABCDE1234F,77,Parag Parikh Flexi Cap Fund-Dir-Growth,Equity,07-MAR-2025,SIP Purchase,-810,-10,81
PPFAS,A Person,ABCDE1234F,77,Parag Parikh Flexi Cap Fund-Dir-Growth,Equity,20-MAR-2025,Lateral Shift Out,-3600,-40,90""",
}


@pytest.mark.parametrize("layout", FUNDS)
def test_a_layout_of_funds_is_read(layout):
    assert held(FUNDS[layout]) == {FLEXI: (60, 4800)}


def test_coin_pairs_count_only_when_priced_in_rupees():
    portfolio = Portfolio()
    left_out = portfolio.load("""Date,Market,Price,Volume,Total,Trade,Fee Currency,Fee
2025-03-04 10:00:00,BTCINR,8000000,0.002,16000,Buy,INR,32
2025-03-05 10:00:00,BTCUSDT,90000,0.5,45000,Buy,USDT,9
2025-03-06 10:00:00,ETHBTC,0.03,1,0.03,Buy,BTC,0
2025-03-07 10:00:00,USDTINR,88,10,880,Buy,WRX,3""").reading.left_out
    assert portfolio.held == {"BTC": (Decimal("0.002"), 16000), "USDT": (10, 880)}
    assert [remark.reason for remark in left_out] == ["priced in USDT", "priced in BTC"]
    assert [entry.trade.charges for entry in portfolio.entries] == [32, 0]


@pytest.mark.parametrize(
    "text",
    [
        "Instrument,Qty.,Avg. cost,LTP,Cur. val,P&L\nINFY,6,1500,1600,9600,600\nTotal,,,,9600,600",
        "Stock Name,ISIN,Quantity,Average buy price,Buy value,Closing price\nINFOSYS,INE009A01021,6,1500,9000,1",
        "Symbol,Total Qty,Pledged Qty,Avg Price\nINFY,6,2,1500",
        "Symbol,Purchase date,Qty,Purchase price,Price,Value\nINFY,2025-03-04,6,1500,1510,9060",
        "Symbol,Qty,Market Price,Value,Invested\nINFY,6,1600,9600,9000",
    ],
)
def test_holdings_cost_what_was_paid_and_not_todays_price(text):
    assert held(text) == {INFY: (6, 9000)}


def test_our_own_file_takes_every_kind():
    assert held("""date,kind,isin,symbol,side,quantity,price,fees,karat,coin id
2025-03-04,share,,RELIANCE,buy,2,1200,,,
2025-03-04,share,,NOSUCHCO,buy,1,5,,,
2025-03-04,bond,IN0020200146,,buy,1,5000,,,
2025-03-04,coin,,btc,buy,1e-3,8000000,,,bitcoin
2025-03-04,gold,,,buy,10,8000,,22,
2025-03-04,gold,,GOLD,buy,1,9000,,,
2025-03-04,silver,,,buy,100,95,,,""") == {
        RELIANCE: (2, 2400),
        "NOSUCHCO": (1, 5),
        "IN0020200146": (1, 5000),
        "BTC": (Decimal("0.001"), 8000),
        "GOLD-22K": (10, 80000),
        "GOLD-24K": (1, 9000),
        "SILVER": (100, 9500),
    }


def test_a_sheet_that_nearly_repeats_the_others_doubles_nothing():
    header = ["Symbol", "ISIN", "Quantity", "Average Price"]
    infy, tcs = ["INFY", INFY, 6, 1500], ["TCS", TCS, 1, 3000]
    data = workbook(Equity=[header, infy, ["RELIANCE", RELIANCE, 1, 5]], All=[header, infy, tcs])
    assert held(data) == {INFY: (6, 9000), TCS: (1, 3000), RELIANCE: (1, 5)}


def test_an_opendocument_sheet_is_read():
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    lines = (line.split("|") for line in SHARES["signed quantities"].splitlines())
    rows = "".join(f"<table:table-row>{''.join(map(cell.format, line))}</table:table-row>" for line in lines)
    files = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f'<office:document-content><table:table table:name="A">{rows}</table:table></office:document-content>',
    }
    assert held(zipped(files)) == {INFY: (6, 9000)}


def test_overlapping_files_in_one_zip_count_once():
    text = SHARES["signed quantities"]
    assert held(zipped({"a.csv": text, "b.csv": text, "__MACOSX/._a.csv": "x"})) == {INFY: (6, 9000)}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_makes_no_difference(encoding):
    assert held(SHARES["decimal commas"].encode(encoding)) == {INFY: (6, 9000)}


def test_no_name_or_pan_is_kept():
    portfolio = Portfolio()
    portfolio.load(FUNDS["a registrar's words"])
    portfolio.load("Name,PAN,Date,Symbol,Side,Qty,Price\nA Person,ABCDE1234F,2025-03-04,INFY,buy,1,5")
    kept = repr([entry[:3] for entry in portfolio.entries]).lower()
    assert "person" not in kept
    assert "abcde" not in kept
