"""What a second file adds to the first."""

from datetime import date
from decimal import Decimal

import pytest

from ebenezer.ledger.importing.outcome import Refused
from tests.imports.samples import FLEXI, INFY, TCS, Portfolio


def fills(*rows, ids="Trade ID"):
    lines = (f"2025-03-04,INFY,buy,{units},{price},{ref}" for units, price, ref in rows)
    return "\n".join([f"Date,Symbol,Side,Qty,Price,{ids}", *lines])


def units_after(*files, answers=None):
    portfolio = Portfolio()
    for file in files:
        portfolio.load(file, answers)
    return {key: units for key, (units, _) in portfolio.held.items()}


@pytest.mark.parametrize(
    ("files", "units"),
    [
        ([fills((5, 10, 1)), fills((5, 10, 2))], 10),
        ([fills((5, 10, "")), fills((5, 10, ""), (5, 10, ""))], 10),
        ([fills((5, 10, ""), (5, 10, "")), fills((5, 10, ""))], 10),
        ([fills((5, 10, "")), fills((5, 10.05, ""))], 10),
        ([fills((5, 10, 1), (5, 10, 2)), fills((5, 10, ""))], 10),
        ([fills((5, 10, 1), (5, 10, 2), (5, 10, 1))], 10),
        ([fills((5, 10, 1), (5, 10, 1), ids="Order ID")], 10),
        ([fills((500, 9.999951, "007")), fills((500, 10, 7))], 500),
        ([fills((5, 10, 1300000000000001)), fills((5, 10, "1.3E+15"))], 5),
        ([fills((5, 10, 1300000000000001)), fills((5, 10, 1300000000000000))], 5),
        ([fills((5, 10, 1300000000000001), (5, 10, 1300000000000002))], 10),
        ([fills((5, 10, 1), (5, 11, 2)), fills((10, 10.5, 9), ids="Order ID")], 10),
    ],
)
def test_each_real_fill_counts_once(files, units):
    assert units_after(*files) == {INFY: units}


@pytest.mark.parametrize("shown", ["114.52", "114.53"])
def test_a_funds_units_rounded_by_another_report_count_once(shown):
    report = "Date,ISIN,Type,Units,Amount\n2025-03-04," + FLEXI + ",Purchase,{},9999"
    assert units_after(report.format("114.526"), report.format(shown)) == {FLEXI: Decimal("114.526")}


TRADES = fills((5, 10, 1))
HOLDINGS = "Holdings as on 2025-06-30\nSymbol,Quantity,Average Price\nINFY,5,10\nTCS,1,3000"


@pytest.mark.parametrize("files", [(TRADES, HOLDINGS), (HOLDINGS, TRADES)])
def test_holdings_and_the_trades_behind_them_are_not_both_counted_unasked(files):
    with pytest.raises(Refused) as raised:
        units_after(*files)
    assert raised.value.questions[0].field == "overlap"
    assert units_after(*files, answers={"overlap": "same"}) == {INFY: 5, TCS: 1}
    assert units_after(*files, answers={"overlap": "other"}) == {INFY: 10, TCS: 1}


def test_trades_after_a_statement_simply_add_to_it():
    assert units_after(HOLDINGS, TRADES.replace("03-04", "07-04")) == {INFY: 10, TCS: 1}


def test_undated_holdings_are_known_again_on_another_day():
    portfolio, text = Portfolio(), HOLDINGS.partition("\n")[2]
    portfolio.load(text, today=date(2025, 7, 1))
    assert portfolio.load(text, today=date(2025, 7, 9)).added == []


def statement(*rows):
    lines = (f"7 / 0,{FLEXI},2025-{month:02}-04,PURCHASE,10,80,{balance}" for month, balance in rows)
    return "\n".join(["folio,isin,date,type,units,nav,balance", *lines])


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("later", [[(2, 120), (3, 130), (4, 140)], [(3, 130), (4, 140)], [(4, 140)]])
def test_a_folios_statements_join_up_in_any_order(later, step):
    files = [statement((1, 110), (2, 120)), statement(*later)][::step]
    assert units_after(*files) == {FLEXI: 140}
    assert units_after(*files, *files) == {FLEXI: 140}
