"""Fees that an exchange takes in coins."""

from decimal import Decimal

import pytest

from ebenezer.ledger.importing.outcome import Refused
from tests.imports.samples import Portfolio


def loaded(columns, *rows, answers=None):
    text = "\n".join([f"Date,Pair,Side,{columns}", *(f"2025-03-04,BTCINR,{row}" for row in rows)])
    return Portfolio().load(text, answers)


def figures(plan):
    return [(str(e.trade.quantity), e.trade.amount, e.trade.charges) for e in plan.added]


# 0.015 at 72 lakh is 1,08,000, and the fee is worth 108.
BOUGHT, SOLD = ("0.014985", 107892, 108), ("0.015015", 108108, 108)


@pytest.mark.parametrize(
    ("columns", "row", "expected"),
    [
        ("Price,Executed,Fee", "BUY,7200000,0.015BTC,0.000015BTC", BOUGHT),
        ("Price,Volume,Total,Fee Currency,Fee", "Buy,7200000,0.015,108000,btc,0.000015", BOUGHT),
        ("Price,Volume,Total,Fee", "Buy,7200000,0.014985,108000,0.000015 BTC", BOUGHT),
        ("Price,Volume,Total,Fee", "Sell,7200000,0.015,108000,0.000015 BTC", SOLD),
        ("Price,Volume,Total,Fee", "Sell,7200000,0.015015,108000,0.000015 BTC", SOLD),
        ("Price,Executed,Fee", "BUY,7200000,0.015\xa0BTC,0.000015\xa0BTC", BOUGHT),
        ("Price,Volume,Fee Currency,Fee", "Buy,7200000,0.015,BTC.,0.000015", BOUGHT),
        ("Price,Volume,Gross Amount,Fee", "Buy,7200000,0.014985,108000,0.000015 BTC", BOUGHT),
        ("Price,Volume,Net Amount,TDS,Fee", "Sell,7200000,0.015,106920,1080,0.000015 BTC", SOLD),
        ("Price,Volume,Fee,GST", "Buy,7200000,0.015,0.000015 BTC,19", ("0.014985", 107892, 127)),
        ("Price,Volume,Fee Currency,Fee", "Buy,7200000,0.015,BTC,0", ("0.015", 108000, 0)),
        ("Price,Volume,Fee Currency,Fee", "Buy,7200000,0.015,INR,108", ("0.015", 108000, 108)),
    ],
)
def test_a_fee_in_the_traded_coin_leaves_the_holding_once(columns, row, expected):
    plan = loaded(columns, row)
    assert (figures(plan), plan.reading.notes) == ([expected], [])


def test_selling_all_that_arrived_leaves_nothing():
    portfolio = Portfolio()
    text = """Date,Pair,Side,Price,Executed,Fee
2025-03-04,BTCINR,BUY,7200000,0.015,0.000015 BTC
2025-03-05,BTCINR,SELL,7300000,0.014985,109 INR"""
    portfolio.load(text)
    assert portfolio.held == {"BTC": (0, 0)}
    assert portfolio.load(text).added == []


@pytest.mark.parametrize(("given", "units"), [("before", "0.014985"), ("after", "0.015")])
def test_with_no_price_the_quantity_is_asked_about(given, units):
    file = "Volume,Total,Fee", "Buy,0.015,108000,0.000015 BTC"
    with pytest.raises(Refused) as raised:
        loaded(*file)
    assert raised.value.questions[0].field == "coin_fee"
    [entry] = loaded(*file, answers={"coin_fee": given}).added
    assert (entry.trade.quantity, entry.trade.amount + entry.trade.charges) == (Decimal(units), 108000)


@pytest.mark.parametrize(
    ("columns", "cells", "expected"),
    [
        ("Fee", "4 WRX", ("0.015", 108000, 0)),
        ("Fee Currency,Fee", "USDT,1.25", ("0.015", 108000, 0)),
        ("Fee Currency,Fee,GST", "BTC,0.000015,0.001", BOUGHT),
    ],
)
def test_a_charge_in_another_or_an_unknown_currency_is_noted_and_not_counted(columns, cells, expected):
    plan = loaded(f"Price,Volume,{columns}", f"Buy,7200000,0.015,{cells}")
    assert figures(plan) == [expected]
    assert plan.reading.notes == ["Fees paid in another coin or currency were not counted."]


def test_a_fee_as_large_as_the_trade_is_refused():
    with pytest.raises(Refused, match="the fee of 108 BTC is not less than the quantity"):
        loaded("Price,Volume,Fee Currency,Fee", "Buy,7200000,0.015,BTC,108")
