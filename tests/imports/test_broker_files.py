"""The sample downloads, against the figures that come with them."""

import gzip
import json
from decimal import Decimal

import pytest

from ebenezer.ledger.identity import Listing
from ebenezer.ledger.importing.exporting import export
from tests.imports.samples import Portfolio

FILES = """casparser-statement.json casparser-transactions.csv coindcx-trade-report.xlsx ebenezer-export.zip
    ghostfolio-export.json groww-mf-order-history.xlsx groww-stocks-order-history.xlsx
    icicidirect-transactions.csv upstox-trade-report.xlsx zerodha-holdings.xlsx zerodha-tradebook-eq.csv
    zerodha-tradebook-eq-overlap.csv zerodha-tradebook-eq.xlsx zerodha-tradebook-mf.csv""".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def expected(shared):
    return json.loads((shared / "imports/expected.json").read_text())


def sample(shared, name):
    return (shared / "imports" / name).read_bytes()


def check(portfolio, wanted):
    trades = [entry.trade for entry in portfolio.entries if not entry.trade.opening]
    assert len(trades) == wanted["trades"]
    assert set(portfolio.positions) == set(wanted["positions"])
    for key, figures in wanted["positions"].items():
        held = portfolio.positions[key]
        assert held.quantity == Decimal(figures.get("quantity_held", figures["net_quantity"]))
        assert abs(held.cost - Decimal(figures["cost"])) <= Decimal("0.01")
        assert abs(held.cost + held.charges - Decimal(figures["cost_with_charges"])) <= Decimal("0.01")
        assert held.uncosted == Decimal(figures.get("quantity_without_cost", 0))
        assert held.oversold == Decimal(figures.get("sold_without_purchase", 0))
        if days := [str(trade.day) for trade in trades if trade.instrument == key]:
            assert (min(days), max(days)) == (figures["first_date"], figures["last_date"])


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_its_figures_and_adds_nothing_the_second_time(shared, expected, name):
    portfolio = Portfolio()
    first = portfolio.load(sample(shared, name))
    check(portfolio, expected["files"][name])
    assert len(first.reading.left_out) == len(expected["files"][name]["not_counted"])
    again = portfolio.load(sample(shared, name))
    assert (again.added, again.duplicates) == ([], len(first.added))


@pytest.mark.parametrize("step", [1, -1])
def test_overlapping_files_give_the_same_figures_in_either_order(shared, expected, step):
    for pair in expected["together"]:
        portfolio = Portfolio()
        for name in pair["files"][::step]:
            portfolio.load(sample(shared, name))
        check(portfolio, pair)


@pytest.mark.parametrize("lists", [True, False])
@pytest.mark.parametrize("name", FILES)
def test_an_export_imports_again_to_the_same_trades(shared, name, lists):
    portfolio, copy = (Portfolio() if lists else Portfolio([]) for _ in range(2))
    portfolio.load(sample(shared, name))
    exported = export(portfolio.entries, [])
    copy.load(exported)
    assert [entry[:3] for entry in copy.entries] == [entry[:3] for entry in portfolio.entries]
    assert portfolio.load(exported).added == []
    assert copy.load(sample(shared, name)).added == []


@pytest.mark.parametrize("name", ["groww-mf-order-history.xlsx", "upstox-trade-report.xlsx"])
def test_a_file_imported_before_there_were_lists_is_known_again_after(shared, name):
    fresh, later = Portfolio([]), Portfolio()
    assert "No ISIN" in fresh.load(sample(shared, name)).reading.notes[0]
    later.entries = fresh.entries
    assert later.load(sample(shared, name)).added == []


@pytest.mark.parametrize("day", ["2026-08-18", "2026-08-22"])
def test_scheme_names_are_found_in_both_wordings_of_amfis_whole_list(shared, expected, day):
    text = gzip.decompress((shared / f"sources/amfi/{day}/NAVAll.txt.gz").read_bytes()).decode()
    rows = [line.split(";") for line in text.splitlines()[1:] if ";" in line]
    portfolio = Portfolio([Listing(row[1], "amfi", None, row[0], " ".join(row[3:-2])) for row in rows])
    portfolio.load(sample(shared, "groww-mf-order-history.xlsx"))
    check(portfolio, expected["files"]["groww-mf-order-history.xlsx"])
