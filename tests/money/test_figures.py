"""Valuing positions, and the figures that follow."""

from datetime import timedelta
from decimal import Decimal

import pytest

from ebenezer.figures.formats import percent, price, quantity, rupees
from ebenezer.ledger.lots import Position
from ebenezer.ledger.returns import Index
from ebenezer.ledger.securities import Close, choose
from ebenezer.ledger.summary import figures_of
from ebenezer.ledger.trades import Balance
from ebenezer.ledger.valuation import series
from tests.money.books import ALWAYS, NEW, OLD, action, buy, day, figures, flags, security, sell

TEN = buy("08-03", 10, 1400)
UNTIL_THE_17TH = (day("01-01"), day("08-17"))


def test_a_holding_with_no_price_counts_at_cost():
    found = figures([buy("01-01", 10, 1400)], security({}), "08-18")
    assert (found.net_worth, found.gain, found.change, found.xirr) == (14000, 0, None, None)
    assert (found.holdings[0].price, flags(found.holdings[0])) == (None, ["no_price"])


@pytest.mark.parametrize(("at_cost", "has_rate"), [(100, True), (101, False)])
def test_there_is_no_return_when_much_of_the_value_has_no_price(at_cost, has_rate):
    today = day("08-18")
    priced = Position(security({"08-18": 900}), [buy("01-01", 1, 500)], today)
    unpriced = Position(security({}), [buy("01-01", 1, at_cost)], today)
    assert (figures_of([priced, unpriced], [], Index("None"), today).xirr is not None) == has_rate


def test_an_oversold_holding_is_shown_empty_and_its_extra_proceeds_are_no_return():
    found = figures([buy("2025-01-01", 5, 100), sell("01-01", 50, 110)], security({"08-18": 1}), "08-18")
    assert (found.holdings[0].quantity, flags(found.holdings[0])) == (0, ["oversold"])
    assert (found.net_worth, found.xirr) == (0, 10)


def test_units_of_unknown_cost_have_value_but_no_gain():
    trades = [buy("01-01", 100, None, opening=True), buy("01-02", 10, 90)]
    found = figures(trades, security({"08-18": 100}), "08-18")
    assert (found.value, found.cost, found.gain, found.xirr) == (11000, 900, 100, None)


def test_a_statement_puts_its_holdings_in_at_their_value_that_day_not_at_cost():
    market = security({"2025-08-18": 100, "08-18": 110})
    assert figures([buy("2025-08-18", 10, 20, opening=True)], market, "08-18").xirr == 10


@pytest.mark.parametrize(
    ("market", "trades", "value", "flagged"),
    [
        (security({"08-17": 1500}, [action("08-18", "split", 2)]), [TEN], 15000, False),
        (security({"08-17": 1500, "08-18": (760, NEW)}), [TEN], 15000, True),
        (security({"08-17": 1500, "08-18": (760, NEW)}), [TEN, buy("08-18", 1, 760, NEW)], 15760, True),
        (security({"08-17": 1500, "08-18": (760, NEW)}), [TEN, buy("08-18", 10, 0, NEW)], 15200, False),
        (security({"08-17": 1500, "08-18": (1510, NEW)}), [TEN], 15100, False),
        (security({"08-18": (760, NEW)}), [TEN], 14000, True),
        (security({"08-18": (760, NEW)}, [action("08-10", "split", 2)]), [TEN], 15200, False),
        (security({"08-17": 1500, "08-18": 760}, checked=UNTIL_THE_17TH), [TEN], 15000, True),
        (security({"08-17": 1500, "08-18": 760}, checked=None), [TEN, buy("08-18", 10, 0)], 15200, False),
        (security({"08-17": 1500, "08-18": 760}, checked=None, source="bse"), [TEN], 15000, True),
        (security({"08-17": 1500, "08-18": 1200}, checked=UNTIL_THE_17TH), [TEN], 12000, False),
        (security({"08-17": 1500, "08-18": 760}, checked=ALWAYS), [TEN], 7600, False),
    ],
    ids=[
        "split listed, price late",
        "new ISIN, split not listed",
        "and more bought after it",
        "and the file shows it",
        "new ISIN, same price",
        "old ISIN never priced",
        "and the split is listed",
        "price halves while the list is down",
        "and the file shows the bonus",
        "price halves on BSE alone",
        "a fall within the price band",
        "a crash that the list confirms",
    ],
)
def test_a_price_is_never_multiplied_by_a_quantity_in_other_units(market, trades, value, flagged):
    found = figures(trades, market, "08-18")
    assert (found.value, "unconfirmed" in flags(found.holdings[0])) == (value, flagged)
    [point] = series([Position(market, trades, day("08-18"))], [], day("08-18"), day("08-18"))
    assert point.net_worth == value


@pytest.mark.parametrize(
    ("later", "amount"),
    [([], 100), ([buy("08-17", 100, 108)], 300), ([sell("08-17", 10, 104)], 40), ([buy("08-18", 9, 1)], 100)],
)
def test_money_put_in_or_taken_out_is_not_the_days_change(later, amount):
    deposit = [Balance("Bank", day("08-17"), Decimal(5000))]
    market = security({"08-13": 1, "08-14": 100, "08-17": 110})
    change = figures([buy("08-03", 10, 90), *later], market, "08-18", deposit).change
    assert (change.previous_day, change.day, change.amount) == (day("08-14"), day("08-17"), amount)


@pytest.mark.parametrize("sold", [1, 9, 10])
def test_a_sale_does_not_swell_the_days_percentage(sold):
    market = security({"08-17": 100, "08-18": 101})
    assert figures([buy("08-03", 10, 90), sell("08-18", sold, 101)], market, "08-18").change.percent == 1


def test_a_move_over_a_hole_in_the_history_is_not_one_days_change():
    assert figures([TEN], security({"08-04": 1400, "08-18": 1500}), "08-18").change is None


@pytest.mark.parametrize(("today", "has_rate"), [("03-31", False), ("04-01", True)])
def test_there_is_no_yearly_rate_before_90_days(today, has_rate):
    found = figures([buy("01-01", 1, 100)], security({today: 101}), today)
    assert (found.xirr is not None) == has_rate


def test_there_is_no_comparison_once_more_came_out_than_the_index_could_have_paid():
    index = Index("Flat", [day("01-01"), day("08-18")], [Decimal(1), Decimal(1)])
    market = security({"08-18": 500})
    assert figures([buy("01-01", 10, 100)], market, "08-18", index=index).index.ahead == 4000
    assert figures([buy("01-01", 10, 100), sell("08-18", 5, 500)], market, "08-18", index=index).index is None


def test_a_balance_stands_until_the_next_one_and_a_debt_is_subtracted():
    balances = [
        Balance("Loan", day("08-01"), Decimal(-300)),
        Balance("Bank", day("08-17"), Decimal(1000)),
        Balance("Bank", day("08-19"), Decimal(400)),
    ]
    assert [p.net_worth for p in series([], balances, day("08-16"), day("08-19"))] == [-300, 700, 700, 100]
    found = figures([buy("08-03", 10, 100)], security({"08-18": 300}), "08-18", balances)
    assert found.net_worth == 3700
    assert [(total.kind, total.value, total.percent) for total in found.kinds] == [
        ("share", 3000, 75),
        ("balance", 1000, 25),
        ("owed", -300, None),
    ]


def test_absurdly_large_books_are_still_valued():
    found = figures([buy("2025-01-01", 10**18, 10**12)], security({"08-17": 1, "08-18": 10**15}), "08-18")
    assert found.net_worth == 10**33


@pytest.mark.parametrize(("silent", "source"), [(30, "nse"), (31, "bse")])
def test_a_share_stays_on_nse_until_it_has_not_traded_there_for_a_month(silent, source):
    first = day("01-01")
    last = first + timedelta(days=silent)
    closes = {
        "nse": {first: Close(first, Decimal(10), "nse", OLD)},
        "bse": {on: Close(on, Decimal(10), "bse", OLD) for on in (first, last)},
    }
    assert choose(closes, nse_days={first, last})[-1].source == source


def test_numbers_are_grouped_in_lakh_and_crore():
    assert rupees(Decimal("123456789.505")) == "₹12,34,56,789.51"
    assert rupees(Decimal("-1234.5"), paise=False) == "-₹1,235"
    assert [rupees(Decimal(text), signed=True) for text in ("5", "-0.001")] == ["+₹5.00", "₹0.00"]
    assert [rupees(Decimal(n), short=True) for n in (99_999, 1_234_567, 9_999_600, -12_000_000)] == [
        "₹99,999",
        "₹12.35 lakh",
        "₹1.00 crore",
        "-₹1.20 crore",
    ]
    assert [price(Decimal(text)) for text in ("90.4982", "1322", "9.68E-6")] == [
        "₹90.4982",
        "₹1,322.00",
        "₹0.00000968",
    ]
    assert (quantity(Decimal("120400.3770")), percent(Decimal("1.2"), signed=True)) == (
        "1,20,400.377",
        "+1.20%",
    )
