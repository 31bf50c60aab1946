"""The ordinary downloads of well-known platforms, model-written from memory, and files as users type them."""
# ruff: noqa: E501

from datetime import date

import pytest

from ebenezer.ledger.importing.outcome import Refused
from ebenezer.ledger.importing.reader import read
from tests.imports.samples import FLEXI, INFY, TODAY, Portfolio, held

OWN = "date,kind,isin,symbol,side,quantity,price"


def reading(text):
    return read(text.encode(), today=TODAY, answers={})


def trades(text):
    return [entry.trade for entry in reading(text).entries]


def refusal(text):
    with pytest.raises(Refused) as raised:
        reading(text)
    return raised.value


# Each buys 10 at 1,500, with 45 in charges.
PURCHASES = {
    "Portfolio Performance": f'Date,Type,Value,Transaction Currency,Gross Amount,Fees,Taxes,Shares,ISIN\n2025-03-04T00:00,Buy,"15,045.00",INR,,30,15,10,{INFY}',
    "Portfolio Performance, quoted in dollars": f"Date,Type,Value,Transaction Currency,Gross Amount,Currency Gross Amount,Fees,Taxes,Shares,ISIN\n2025-03-04,Buy,15045,INR,172.4,USD,30,15,10,{INFY}",
    "Kotak": "Trade Date,Security Name,Order Source,Transaction Type,Quantity,Market Rate,GST,Brokerage,Misc.,Total Charges,STT/CTT\n24/03/2025,Infosys,Neo,Buy,10,1500,4,25,1,30,15",
    "HDFC Securities": "Trd Dt,Scrip Name,Buy/Sell,Qty,Mkt Price,Brok Amt,Serv Tax,Txn Chg,STT,Other Chg\n04-Mar-25,Infosys,B,10,1500,24,4,1,15,1",
    "SBI": "Trade Date,Scrip Name,Buy / Sell,Trade Qty,Trade Price (Rs.),Brokerage (Rs.),Statutory Charges (Rs.)\n24/03/2025,Infosys,Buy,10,1500,30,15",
    "brokerage for one share": "Date,Scrip Name,Sell/Buy,Qty,Market Price,Brokerage,Net Rate,STT\n2025-03-04,Infosys,B,10,1500,3,1503,15",
    "brokerage for all, beside a net rate": "Date,Scrip Name,B/S,Qty,Rate,Brokerage,Net Rate,STT\n2025-03-04,Infosys,B,10,1500,30,1503,15",
    "an amount with only the brokerage in it": "Date,Scrip Name,B/S,Qty,Rate,Brokerage,STT,Amount\n2025-03-04,Infosys,B,10,1500,30,15,15030",
    "CoinSwitch": "Date,Market,Trade Type,Price,Volume,Total,Fee\n2025-03-04,SOL/INR,BUY,1500 INR,10 SOL,15000 INR,45 INR",
    "ZebPay": "Date & Time,Trade Pair,Side,Executed Quantity,Avg. Price,Fees,TDS\n24/03/2025 10:00 AM,SOL-INR,Buy,10,1500,45,150",
    "stamp duty on a purchase": "Date,Scheme,Transaction,Amount,Units\n2025-03-04,A Fund,Purchase,15000,10\n2025-03-04,A Fund,Stamp Duty on purchase,45,",
}


@pytest.mark.parametrize("text", PURCHASES.values(), ids=PURCHASES)
def test_each_charge_counts_once_and_apart_from_the_cost(text):
    assert [trade[3:7] for trade in trades(text)] == [("buy", 10, 15000, 45)]


@pytest.mark.parametrize(
    ("word", "side"),
    [
        ("Investment in fund", "buy"),
        ("Systematic Transfer In", "buy"),
        ("Delivery (Inbound)", "buy"),
        ("Withdrawal", "sell"),
        ("S T P Out", "sell"),
    ],
)
def test_a_fund_platforms_words_need_no_question(word, side):
    assert trades(f"Date,Scheme,Type,Units,NAV\n2025-03-04,A Fund,{word},10,80")[0].side == side


@pytest.mark.parametrize(("column", "word"), [("Coin", "Withdrawal"), ("Scheme", "Purchase Refund")])
def test_a_word_that_may_be_no_trade_is_asked_about(column, word):
    (question,) = refusal(f"Date,{column},Side,Units,Price\n2025-03-04,SOL,{word},10,80").questions
    assert question.field == f"side:{word.lower()}"


def test_kfintechs_account_number_is_the_folio():
    header = "Account Number,Product Code,Scheme Description,Transaction Date,Transaction Description,Units,NAV,SchemeISIN"
    rows = [("1", "03", "Purchase", 80), ("2", "04", "Purchase", 90), ("2", "05", "Redemption", 95)]
    lines = (f"{folio},X,A Fund,2025-{month}-04,{word},10,{nav},{FLEXI}" for folio, month, word, nav in rows)
    assert held("\n".join([header, *lines])) == {FLEXI: (10, 800)}


@pytest.mark.parametrize(
    ("header", "cell"),
    [("karats", "22 kt"), ("Gold Karat", "22"), ("fineness", "0.916"), ("purity", "91.6%"), ("kt", "916")],
)
def test_a_karat_is_read_however_it_is_spelt(header, cell):
    assert trades(f"{OWN},{header}\n2025-03-04,gold,,,buy,10,8000,{cell}")[0].karat == 22


@pytest.mark.parametrize("header", ["coingecko", "coin", "CG ID"])
def test_a_coins_id_stands_beside_its_ticker(header):
    (trade,) = trades(f"{OWN},{header}\n2025-03-04,coin,,DOT,buy,10,400,polkadot")
    assert (trade.instrument, trade.coin_id) == ("DOT", "polkadot")


def test_a_column_of_ones_own_that_was_not_read_is_named():
    assert reading(f"{OWN},costs\n2025-03-04,share,,INFY,buy,1,5,2").notes == [
        "These columns were not read: costs."
    ]


def test_a_small_fee_is_not_taken_for_the_amount():
    assert "does not come to" in str(refusal(f"{OWN},cost\n2025-03-04,share,,IDEA,buy,5,9,20"))


@pytest.mark.parametrize(("header", "cell"), [("Cost", 49000), ("Price per gram", 98)])
def test_kilograms_become_grams(header, cell):
    assert trades(f"Date,Metal,Side,Weight,{header}\n2025-03-04,Silver,Buy,0.5 kg,{cell}")[0][4:6] == (
        500,
        49000,
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("silver,,,buy,1 kg,98000", "a gram or a kilogram"),
        ("coin,,BTC,buy,2 ETH,5", "not a number"),
        ("share,,INFY,buy,2 lots,5", "not a number"),
    ],
)
def test_a_unit_that_leaves_doubt_is_refused(row, cause):
    assert cause in refusal(f"{OWN}\n2025-03-04,{row}").problems[0].reason


@pytest.mark.parametrize("cell", ["20062025", "06202025", "6202025", "20250620"])
def test_a_date_needs_no_separators(cell):
    assert trades(f"{OWN}\n{cell},share,,INFY,buy,1,5")[0].day == date(2025, 6, 20)


def test_a_date_without_separators_may_still_be_in_doubt():
    assert refusal(f"{OWN}\n04032025,share,,INFY,buy,1,5").questions[0].field == "date_order"


@pytest.mark.parametrize(
    ("quantity", "other"), [("Qty", "Pledged for Margin"), ("Qty", "Under Lien"), ("Free Qty", "CUSA Qty")]
)
def test_units_set_apart_under_an_unfamiliar_header_are_asked_about(quantity, other):
    text = f"Symbol,{quantity},{other},Avg Price,Pledge Value,Long Term Qty\nINFY,6,2,1500,3000,5"
    (question,) = refusal(text).questions
    assert held(text, {question.field: "extra"}) == {INFY: (8, 12000)}
    assert held(text, {question.field: "included"}) == {INFY: (6, 9000)}


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("isin", [INFY, FLEXI])
@pytest.mark.parametrize(("columns", "cells"), [("", ""), (",Sell Date,Sell Price", ",,")])
def test_what_is_left_of_a_purchase_does_not_count_again_unasked(columns, cells, isin, step):
    fills = f"Date,ISIN,Side,Qty,Price,Trade ID\n2025-03-04,{isin},buy,5,80,1\n2025-03-04,{isin},buy,5,80,2"
    first, second = [fills, f"ISIN,Qty,Buy Date,Buy Price{columns}\n{isin},6,2025-03-04,80{cells}"][::step]
    for answer, units in (("same", 10), ("other", 16)):
        portfolio = Portfolio()
        portfolio.load(first)
        with pytest.raises(Refused) as raised:
            portfolio.load(second)
        assert raised.value.questions[0].field == "overlap"
        for file in (second, first, second):
            portfolio.load(file, {"overlap": answer})
        assert portfolio.held == {isin: (units, units * 80)}


def test_a_lots_pledged_units_are_held_too():
    text = "Symbol,Buy Date,Free Qty,Pledged Qty,Buy Price\nINFY,2025-03-04,6,2,1500"
    assert held(text) == {INFY: (8, 12000)}


@pytest.mark.parametrize("names", ["SHIB,Shiba Inu", "SHIBINR,SHIB"])
def test_of_a_coins_two_names_the_ticker_is_taken(names):
    assert trades(f"Date,Symbol,Coin,Side,Qty,Price\n2025-03-04,{names},buy,9,1")[0].instrument == "SHIB"


def test_a_full_stop_after_a_pair_makes_no_new_coin():
    assert held("Date,Pair,Side,Price,Volume\n2025-03-04,SOLINR.,Buy,1500,10") == {"SOL": (10, 15000)}
