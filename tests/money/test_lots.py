"""Trades to lots, with and without splits and bonuses."""

from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ebenezer.ledger.identity import Listing, Named, Symbols, identify
from ebenezer.ledger.lots import Position, positions
from ebenezer.ledger.valuation import series
from tests.money.books import NEW, OLD, action, buy, day, figures, flags, security, sell

SPLIT = security({"08-17": 1500, "08-18": (760, NEW)}, [action("08-18", "split", 2)])
BONUS = security({"08-17": 1500, "08-18": 760}, [action("08-18", "bonus", 2)])


def held(trades, market=None, today="08-31"):
    position = Position(market or security({}), trades, day(today))
    return position.quantity, round(position.cost, 2), position.oversold


@pytest.mark.parametrize(
    ("trades", "expected"),
    [
        ([buy("01-01", 10, 100), buy("01-02", 10, 200), sell("01-03", 15, 1)], (5, 1000, 0)),
        ([buy("01-01", 3, "33.33"), sell("01-02", 1, 1), sell("01-03", 2, 1)], (0, 0, 0)),
        ([buy("01-01", 5, 100), sell("01-02", 8, 1), buy("01-03", 2, 300)], (2, 600, 3)),
        ([sell("01-01", 5, 110), buy("01-01", 5, 100)], (0, 0, 0)),
        ([buy("01-01", 10, None), buy("01-02", 10, 50), sell("01-03", 12, 1)], (8, 400, 0)),
        ([buy("01-01", 1, 100), buy("09-01", 1, 100)], (1, 100, 0)),
    ],
)
def test_the_oldest_units_are_sold_first_and_never_more_than_are_held(trades, expected):
    assert held(trades) == expected


@pytest.mark.parametrize(("folio", "expected"), [("B", (10, 100, 5)), (None, (5, 100, 0))])
def test_a_fund_is_sold_from_the_folio_that_the_sale_names(folio, expected):
    bought = [buy("01-01", 10, 10, kind="fund", folio="A"), buy("01-02", 10, 20, kind="fund", folio="B")]
    assert held([*bought, sell("01-03", 15, 1, kind="fund", folio=folio)]) == expected


def test_gold_is_one_holding_for_each_karat():
    karats = (None, Decimal(24), Decimal("22.0"), Decimal(22))
    found = positions([buy("01-01", 1, 1, "GOLD", "gold", karat=karat) for karat in karats])
    assert {name: position.quantity for name, position in found.items()} == {"GOLD-24K": 2, "GOLD-22K": 2}


@pytest.mark.parametrize(("today", "quantity"), [("08-17", 11), ("08-18", 23)])
def test_a_split_applies_from_its_ex_date_to_what_was_bought_before(today, quantity):
    trades = [buy("08-03", 10, 1400), buy("08-17", 1, 1500), buy("08-18", 1, 760, NEW)]
    assert held(trades, SPLIT, today)[0] == quantity


def test_a_split_spreads_the_cost_and_a_bonus_adds_shares_that_cost_nothing():
    trades = [buy("08-03", 10, 1400), sell("08-20", 10, 760)]
    assert held(trades, SPLIT) == (10, 7000, 0)
    assert held(trades, BONUS) == (10, 0, 0)


@pytest.mark.parametrize(
    ("kind", "factor", "before", "after"),
    [("bonus", "3/2", 5, 7), ("bonus", "4/3", 9, 12), ("split", "1/10", 25, 2), ("split", "1/10", 5, 0)],
)
def test_fractions_of_a_share_are_not_issued(kind, factor, before, after):
    trades = [buy("08-03", 1, 10), buy("08-04", before - 1, 10)]
    assert held(trades, security({}, [action("08-18", kind, factor)]))[0] == after


@pytest.mark.parametrize("market", [SPLIT, BONUS], ids=["split", "bonus"])
@pytest.mark.parametrize(
    "shown",
    [
        [buy("08-18", 10, 0)],
        [buy("08-14", 10, 0)],
        [buy("09-10", 10, 0)],
        [buy("08-20", 4, 0), buy("08-21", 6, 0)],
        [buy("08-20", 4, 0)],
        [buy("08-20", 10, None)],
        [sell("08-18", 10, 0), buy("08-18", 20, 0, NEW)],
        [sell("08-19", 10, 1400), buy("08-19", 20, 700, NEW)],
    ],
    ids=[
        "on time",
        "early",
        "late",
        "in parts",
        "one account of two",
        "no price",
        "free swap",
        "swap at cost",
    ],
)
def test_an_action_that_the_file_shows_counts_once(market, shown):
    position = Position(market, [buy("08-03", 10, 1400), *shown], day("09-30"))
    assert (position.quantity, position.cost) == (20, 14000)
    values = {point.net_worth for point in series([position], [], day("08-17"), day("09-30"))}
    assert values == {15000, 15200}


def test_free_shares_that_no_action_explains_still_count():
    assert held([buy("08-03", 10, 1400), buy("08-20", 13, 0)], BONUS)[0] == 23
    assert held([buy("08-03", 10, 1400), buy("12-01", 10, 0)], BONUS, "12-31")[0] == 30


@pytest.mark.parametrize(
    ("trade", "quantity"),
    [
        (buy("08-17", 20, 750, NEW), 20),
        (buy("08-17", 10, 1500, NEW), 20),
        (buy("08-17", 10, 750, OLD), 20),
        (buy("08-18", 20, 700, NEW, opening=True), 20),
    ],
    ids=["restated", "only relabelled", "old ISIN", "statement after it"],
)
def test_a_trade_already_in_the_new_units_is_not_split_again(trade, quantity):
    assert held([trade], SPLIT)[0] == quantity


def test_an_action_that_cannot_be_applied_is_flagged_on_what_was_held_through_it():
    market = security({"08-17": 100, "08-18": 60}, [action("08-18", "flag", subject="Demerger")])
    [holding] = figures([buy("08-03", 10, 90)], market, "08-18").holdings
    assert (holding.quantity, holding.value) == (10, 600)
    assert [flag.detail for flag in holding.flags] == ["Not applied: Demerger (18 Aug 2026)."]
    assert flags(figures([buy("08-18", 10, 60)], market, "08-18").holdings[0]) == []


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(1, 28), st.booleans(), st.integers(1, 40), st.integers(1, 999)), min_size=1
    ),
    st.sampled_from(["split", "bonus"]),
    st.sampled_from(["2", "5", "3/2", "4/3"]),
)
def test_lots_always_match_a_plain_count_of_shares(rows, kind, factor):
    rows = sorted(rows)
    trades = [(sell if sold else buy)(f"08-{on:02}", count, price) for on, sold, count, price in rows]
    count = 0
    for today in range(1, 29):
        count = int(count * Fraction(factor)) if today == 15 else count
        for _, sold, quantity, _ in (row for row in rows if row[0] == today):
            count = max(count - quantity, 0) if sold else count + quantity
    position = Position(security({}, [action("08-15", kind, factor)]), trades, day("08-31"))
    assert position.quantity == count == sum(lot.quantity for lot in position.lots)
    assert round(position.cost, 6) == round(sum(lot.cost for lot in position.lots), 6)


def test_a_bond_is_not_its_issuers_share_and_an_etf_is_followed_by_its_symbol():
    listings = [
        Listing("INE062A01020", "nse", "SBIN", None, "STATE BANK"),
        Listing("INE062A08058", "nse", "SBIN", None, "SBI BOND"),
        Listing("INF204KB14I2", "nse", "NIFTYBEES", None, "NIFTY BEES"),
    ]
    names = [Named("share", "INE062A01012"), Named("bond", "INE062A08058"), Named("share", "INF732E01011")]
    found = identify(dict(zip(names, ("SBIN", "SBIN", "NIFTYBEES"), strict=True)), {}, listings)
    assert [(identity.instruments, identity.listed_as) for identity in found.values()] == [
        (("INE062A01020",), "SBIN"),
        (("INE062A08058",), None),
        (("INF204KB14I2",), "NIFTYBEES"),
    ]


def test_a_symbol_is_followed_only_through_the_changes_after_its_day():
    symbols = Symbols([("A", day("02-01"), "B"), ("B", day("03-01"), "A"), ("A", day("04-01"), "C")])
    assert [symbols.latest("A", day(on)) for on in ("01-01", "03-15", "05-01")] == ["C", "C", "A"]
    assert symbols.all_of("C") == {"A", "B", "C"}
