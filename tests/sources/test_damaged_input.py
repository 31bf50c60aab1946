"""Whatever happens to a reply, a parser gives true rows or a clean refusal."""

import json
from datetime import date
from decimal import Decimal
from functools import cache, partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, ValidationError

from ebenezer.demo import exchanges, press, rates
from ebenezer.demo.web import Request
from ebenezer.sources import (
    actions,
    amfi,
    bhavcopy,
    coingecko,
    filings,
    google_news,
    indices,
    metals,
    nse,
    wording,
)
from ebenezer.sources.errors import SourceError
from ebenezer.sources.model import Model
from ebenezer.sources.reading import price_of

DAY = date(2026, 3, 2)
SPAN = {"first": date(2026, 2, 26), "last": DAY}


class Note(BaseModel):
    text: str


def simulated(route, name="", body=b"", lines=None, **query):
    content = route(Request("", f"/bitcoin/{name}", query, {}, body), DAY).body
    content = content.encode() if isinstance(content, str) else content
    return b"".join(content.splitlines(keepends=True)[:lines])


@cache
def cases():
    """Each parser, and a small reply that it reads."""
    cinfo = b"'name':'NIFTY 50','startDate':'26-Feb-2026','endDate':'02-Mar-2026'"
    retail = {
        "data": {"attributes": {"TodaysPrice": [{"live_prices": {"data": [{"attributes": {"price": 147}}]}}]}}
    }
    bullions = '<p class="data-box-half-title">GOLD</p><p class="data-box-half-value"><i></i> 138,450.00</p>'
    answer = {"choices": [{"message": {"content": '{"text": "Calm."}'}}]}
    return {
        "bhavcopy": (
            partial(bhavcopy.parse, day=DAY),
            simulated(exchanges.bse_closes, "BhavCopy_BSE_CM_0_0_0_20260302_F_0000.CSV", lines=5),
        ),
        "zip": (
            partial(nse.parse_closes, day=DAY),
            exchanges._zipped(
                Request("", "a.csv.zip", {}, {}, b""), exchanges._closes(DAY, DAY, "NSE", "EQ")[:3]
            ).body,
        ),
        "listings": (nse.parse_listings, simulated(exchanges.listings, lines=4)),
        "symbol changes": (nse.parse_symbol_changes, simulated(exchanges.symbol_changes) * 2),
        "navs": (amfi.parse_latest, simulated(rates.latest_navs, lines=10)),
        "nav history": (
            partial(amfi.parse_history, **SPAN),
            simulated(rates.nav_history, lines=10, frmdt="26-Feb-2026", todt="02-Mar-2026"),
        ),
        "levels": (
            partial(indices.parse_closes, day=DAY),
            simulated(exchanges.index_closes, "ind_close_all_02032026.csv"),
        ),
        "index history": (
            partial(indices.parse_history, index="NIFTY 50", **SPAN),
            simulated(exchanges.index_history, body=cinfo),
        ),
        "actions": (
            actions.parse,
            simulated(exchanges.corporate_actions, from_date="01-09-2025", to_date="02-03-2026"),
        ),
        "ibja": (
            partial(metals.parse_ibja, today=DAY),
            simulated(rates.bullion)[:420].rpartition(b"<tr>")[0],
        ),
        "bullions": (partial(metals.parse_bullions, today=DAY), bullions.encode()),
        "mmtc": (partial(metals.parse_mmtc, today=DAY), json.dumps(retail).encode()),
        "coins": (
            lambda body: coingecko.parse_prices(body).items(),
            simulated(rates.coin_prices, ids="bitcoin"),
        ),
        "coin search": (
            lambda body: [coingecko.parse_search(body, "BTC")],
            simulated(rates.coin_search, query="b"),
        ),
        "coin history": (coingecko.parse_history, simulated(rates.coin_history, days="3")),
        "news": (google_news.parse, simulated(press.search, q='"Acme"')),
        "filings": (
            lambda body: filings.parse(body)[0],
            simulated(press.filings, strScrip="1", pageno="1", strPrevDate="20260225", strToDate="20260302"),
        ),
        "model": (lambda body: Model("", "").parse(body, Note), json.dumps(answer).encode()),
    }


def rows_or_none(parse, body):
    try:
        return list(parse(body))
    except (ValueError, SourceError):
        return None


@pytest.mark.parametrize("name", cases())
def test_a_reply_cut_at_any_byte_gives_no_wrong_row(name):
    parse, body = cases()[name]
    whole = list(parse(body))
    assert whole
    for length in range(len(body)):
        assert all(row in whole for row in rows_or_none(parse, body[:length]) or []), body[:length]


@pytest.mark.parametrize("name", ["bhavcopy", "navs", "nav history", "levels"])
def test_a_price_file_cut_inside_a_row_is_refused_as_a_whole(name):
    parse, body = cases()[name]
    last_row = body.rstrip().rindex(b"\n") + 1
    for length in range(last_row + 1, len(body.rstrip()) - 1):
        assert rows_or_none(parse, body[:length]) is None, body[:length]


JUNK = [
    b"",
    b"\0",
    b"\xff",
    b'"',
    b",",
    b";",
    b"\n",
    b"\r",
    b"-",
    b"<",
    b"NaN",
    b"1e999",
    b"e-999",
    b"9" * 30,
    b"null",
]
JUNK += [b"\\u0000", b"\\ud800", b"&#0;", b"[", b"{"]
EDITS = st.lists(
    st.tuples(st.integers(0, 9999), st.integers(0, 6), st.sampled_from(JUNK)), min_size=1, max_size=3
)


def values(row):
    return [value for part in row for value in values(part)] if isinstance(row, tuple) else [row]


@settings(max_examples=300)
@given(EDITS)
def test_a_damaged_reply_is_refused_or_gives_values_fit_to_store(edits):
    for parse, body in cases().values():
        for place, width, junk in edits:
            start = place * 7919 % (len(body) + 1)
            body = body[:start] + junk + body[start + width :]
        for value in values(tuple(rows_or_none(parse, body) or [])):
            if isinstance(value, Decimal):
                assert Decimal("1e-30") < value < Decimal("1e12")
            if isinstance(value, str):
                assert b"\0" not in value.encode()


WORDS = [
    "Bonus",
    "Split",
    "Consolidation",
    "Rights",
    "Dividend",
    "To",
    "Rs",
    ":",
    "/",
    ".",
    "0",
    "1",
    "10",
    " ",
]


@given(st.lists(st.sampled_from(WORDS), max_size=12).map("".join) | st.text(max_size=30))
def test_any_wording_gives_a_usable_factor(subject):
    assert all(factor > 0 and (factor == 1) == (kind == "flag") for kind, factor in wording.read(subject))


@pytest.mark.parametrize("name", ["bhavcopy", "listings", "navs", "levels"])
@pytest.mark.parametrize(
    "change",
    [
        lambda body: b"\xef\xbb\xbf" + body,
        lambda body: body.replace(b"\r\n", b"\n"),
        lambda body: body.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n\r\n"),
        lambda body: body.rstrip(),
        lambda body: body.replace(b",", b", ").replace(b";", b"; "),
        lambda body: body + (b";" * 7 if b";" in body else b"," * 12) + b"\n",
        lambda body: body.partition(b"\n")[0].upper() + b"\n" + body.partition(b"\n")[2],
    ],
)
def test_marks_spacing_empty_rows_and_header_case_change_nothing(name, change):
    parse, body = cases()[name]
    assert parse(change(body)) == parse(body)


def test_a_zero_is_no_price_and_one_odd_row_costs_only_itself():
    header, *rows = simulated(rates.latest_navs, lines=306).splitlines()
    rows[10] = rows[10].replace(b"Fund", b"Fund; the second")
    rows[11] = b"1;INF000000011;-;Wound up;;;0.0000;02-Mar-2026"
    assert len(amfi.parse_latest(b"\n".join([header, *rows]))) == 298


@pytest.mark.parametrize(
    ("text", "price"),
    [("10.", "10"), (".77", "0.77"), ("1,38,450.50", "138450.50"), ("7,559.85", "7559.85")]
    + [(text, None) for text in ("106,8821", "1,5", "N.A.", "-", "", "0.0000", "-4", "NaN", "Infinity")],
)
def test_what_counts_as_a_price(text, price):
    assert price_of(text) == (price and Decimal(price))


@pytest.mark.parametrize("name", ["actions", "index history"])
def test_an_array_of_bad_items_is_refused_at_the_first(name):
    with pytest.raises(ValidationError) as caught:
        cases()[name][0](b"[" + b"{}," * 1000 + b"{}]")
    assert {error["loc"][0] for error in caught.value.errors()} == {0}


@pytest.mark.parametrize(
    ("name", "piece", "words"), [("navs", b";", "far too long"), ("ibja", b"<div>", "over 25,000 tags")]
)
def test_an_endless_line_or_nesting_is_refused(name, piece, words):
    with pytest.raises(ValueError, match=words):
        cases()[name][0](piece * 200_000)
