"""Seeded: any spelling of the same trades reads alike, and no damage gets past as a crash."""

import csv
import io
from contextlib import suppress
from datetime import date
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from ebenezer.ledger.importing.exporting import export
from ebenezer.ledger.importing.outcome import Refused
from ebenezer.ledger.importing.reader import read
from ebenezer.ledger.trades import Balance
from tests.imports.samples import INFY, TCS, TODAY, Portfolio, workbook, zipped
from tests.imports.test_layouts import FUNDS, SHARES

figures = st.decimals(Decimal("0.01"), Decimal(10**6), places=2)
days = st.dates(date(2001, 1, 1), TODAY)
trades = st.lists(
    st.tuples(days, st.sampled_from([INFY, TCS]), st.sampled_from(["buy", "sell"]), figures, figures),
    min_size=1,
    max_size=6,
)
NUMBERS = [str, "{:,}".format, "₹{:,}".format, lambda value: str(value).replace(".", ",")]


def written(rows, separator=",", dates="%Y-%m-%d", number=str, order=range(5)):
    lines = [
        [f"{day:{dates}}", isin, side, number(units), number(price)] for day, isin, side, units, price in rows
    ]
    text = io.StringIO()
    header = ["Trade Date", "ISIN", "Buy/Sell", "Qty", "Rate"]
    csv.writer(text, delimiter=separator).writerows([line[i] for i in order] for line in [header, *lines])
    return text.getvalue()


def contents(portfolio):
    return sorted(
        (t.day, t.instrument, t.side, t.quantity, t.amount / t.quantity) for t, *_ in portfolio.entries
    )


@given(
    trades,
    st.sampled_from(",;\t|"),
    st.sampled_from(
        ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%b-%y", "%B %d, %Y", "%Y%m%d", "%d.%m.%Y 09:15 AM"]
    ),
    st.sampled_from(NUMBERS),
    st.permutations(range(5)),
)
def test_any_spelling_gives_the_same_trades_or_a_question(rows, separator, dates, number, order):
    portfolio, text = Portfolio(), written(rows, separator, dates, number, order)
    try:
        portfolio.load(text)
    except Refused as refusal:
        assert [question.field for question in refusal.questions] == ["date_order"]
        portfolio.load(text, {"date_order": "mdy" if dates.startswith("%m") else "dmy"})
    assert contents(portfolio) == sorted(rows)


@given(trades, st.lists(st.tuples(days, days), max_size=3))
def test_downloads_of_any_overlapping_periods_add_up_to_the_whole(rows, periods):
    portfolio = Portfolio()
    for first, last in [*periods, (date.min, date.max)]:
        if part := [row for row in rows * 2 if first <= row[0] <= last]:
            portfolio.load(written(part))
    assert contents(portfolio) == sorted(rows * 2)


TEXTS = [text.encode() for text in (*SHARES.values(), *FUNDS.values())]
ROWS = [["Date", "ISIN", "Side", "Qty", "Price"], [date(2025, 3, 4), INFY, "buy", 1, 5.5]]
junk = st.one_of(st.binary(max_size=4), st.text('0123456789,.-eE"\n;:/()²٣\0 ', max_size=6).map(str.encode))


@settings(max_examples=500)
@given(st.sampled_from([*TEXTS, workbook(Trades=ROWS), zipped({"a.csv": TEXTS[0]})]), st.data())
def test_a_cut_or_damaged_file_is_refused_or_gives_sound_trades(data, draw):
    at = draw.draw(st.integers(0, len(data)))
    damaged = data[:at] + draw.draw(junk) + data[at + draw.draw(st.sampled_from([0, 1, 3, len(data)])) :]
    portfolio = Portfolio()
    with suppress(Refused):
        portfolio.load(damaged)
    for trade, *_ in portfolio.entries:
        assert trade.quantity > 0
        assert trade.amount is None or trade.amount >= 0
        assert trade.day <= TODAY
        assert trade.instrument.isprintable()


@given(
    st.text("=+-@'\"aB1,;é ", min_size=1, max_size=8).map(lambda text: " ".join(text.split())).filter(bool),
    figures,
)
def test_any_account_name_and_balance_come_back_from_an_export(account, amount):
    balances = [Balance(account, TODAY, -amount)]
    assert read(export([], balances), today=TODAY, answers={}).balances == balances
