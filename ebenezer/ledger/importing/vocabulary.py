"""What brokers call things. A new broker is, as a rule, a few more words on this page."""

import re
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

# Prices and totals that say what was paid. A holdings statement's other ones are today's.
_PAID_EACH = """average price, avg price, average traded price, avg traded price, avg trade price,
    avg buying/selling price, average cost, avg cost, average cost price, avg cost price, cost price,
    average rate, avg rate, average nav, avg nav, cost per share, cost per unit"""
_PAID = """cost, total cost, cost value, cost basis, invested, invested value, invested amount,
    amount invested, investment value, investment amount, value at cost"""
_UNITS = "quantity, qty, units, shares, no of shares, no of units"
_HELD = """total quantity, total qty, quantity available, available quantity, available qty, free quantity,
    free qty, net quantity, net qty, holding quantity, holding qty, quantity held, units held"""
_DEPOSITORY = "current bal, current balance"  # A depository does not know what anything cost.
_LEVIED_FOR = """transaction, txn, trans, trading, exchange, exchange turnover, exchange transaction, dp,
    turnover, stamp, sebi, sebi turnover, ipft, clearing, brokerage, statutory, other, oth, misc, making"""


def _either(sides: str, things: str) -> str:
    return ", ".join(
        f"{side} {thing}, {thing} {side}" for thing in things.split(",") for side in sides.split(",")
    )


_FILLED = (
    _either("filled, fill, executed, exec, traded, done, matched, allotted", _UNITS) + ", filled, executed"
)


def _leg(role: str, sides: str) -> dict[str, str]:
    return {
        f"{role}_date": _either(sides, "date, on, dt, date of"),
        f"{role}_quantity": _either(sides, _UNITS),
        f"{role}_price": _either(
            sides, "price, rate, nav, wap, avg, average, avg price, average price, avg rate"
        )
        + "".join(f", avg {side} price, average {side} price, avg {side} rate" for side in sides.split(",")),
        f"{role}_amount": _either(sides, "value, amount, amt, val, consideration")
        + "".join(f", total {side} value" for side in sides.split(",")),
    }


# Each role's usual headers. Where a table has several, the earlier in the list is taken.
_HEADERS = {
    "date": """trade date, trd dt, trade dt, trd date, transaction date, txn date, trxn date, trans date,
        tran date, execution date, execution date and time, executed on, executed at, trade completion time,
        trade date and time, trade date time, date of trade, date of transaction, traded on, deal date, date,
        date and time, date time, nav date, allotment date, timestamp, contract date, bill date, order date,
        created at, day""",
    "time": """trade time, order execution time, execution time, exchange time, exchange timestamp,
        fill timestamp, transaction time, time, order time""",
    "as_of": "as on, as on date, as of, as of date, holding date, statement period from",
    "isin": "isin, isin code, isin no, isin number, scrip isin, security isin, scheme isin",
    "symbol": """symbol, trading symbol, ticker, ticker symbol, nse symbol, nse code, stock symbol,
        scrip symbol, stock code, scrip id, scrip, script, scrip/contract, instrument, stock, security, share,
        asset, contract""",
    "name": """instrument name, company name, stock name, security name, scrip name, script name, share name,
        symbol name, company, name of the security, name of security, name of the company, asset name,
        security description, scrip description, contract name, contract description, security/contract,
        security name/symbol, name of the stock, name of stock, name of share, name of company""",
    "plain_name": "name, item, particulars",  # May as well be the investor's, so it is a last resort.
    "scheme": """scheme name, scheme, fund name, name of the fund, name of the scheme, mutual fund name, fund,
        mutual fund, scheme description""",
    "code": """bse code, bse scrip code, scrip code, script code, security code, scrip cd, amfi, amfi code,
        scheme code""",
    "coin": """coin, crypto, coin name, crypto currency, token, crypto pair, coin pair, trading pair, pair,
        currency pair, trade pair""",
    "coin_id": "coin id, coingecko id, coingecko, gecko id, cg id, coingecko coin id, crypto id",
    "metal": "metal",
    "karat": _either("gold, metal, ", "karat, karats, carat, carats, purity, fineness, kt") + ", caratage",
    "folio": "folio, folio no, folio number",
    "kind": "kind",
    "side": """side, buy/sell, b/s, buy or sell, sell/buy, bought/sold, purchase/sale, trade type,
        transaction type, txn type, trxn type, trans type, tran type, action, trade side, order side,
        direction, type, transaction, trade, order, activity, order type, nature of transaction,
        transaction description, description""",
    "quantity": f"""{_FILLED}, trade quantity, trade qty, trd qty,
        quantity, qty, units, no of shares, number of shares, shares, no of units,
        number of units, quantity/lot,
        {_either("transaction, txn", _UNITS)}, nos,
        {_HELD}, {_DEPOSITORY}, grams, weight, volume""",
    "unfilled": _either("pending, cancelled, unfilled, unexecuted", "quantity, qty"),
    # Units that are held, but may be shown apart from the rest.
    "pledged": _either("pledged, pledge, collateral, t1, unsettled, locked, locked in, lock in", _UNITS)
    + ", pledged, t1",
    "discrepant": "quantity discrepant",
    "price": f"""trade price, traded price, execution price, executed price, fill price, transaction price,
        {_PAID_EACH}, market rate, mkt rate, trade rate, price, rate, unit price, price per unit,
        price per share, price per coin, price per gram, rate per gram, rate per unit,
        price/unit, price/share, nav,
        mkt price, market price, gross rate, net rate, net price""",
    "amount": f"""gross amount, gross amount paid/received by the user, gross value, gross total, trade value,
        traded value, trade amount, transaction amount, transaction value, {_PAID}, amount, amt, value,
        consideration, turnover, order value, mkt value""",
    # These may have the charges in them, so quantity times price is preferred.
    "net": """total, total amount, total value, net amount, net amt, net value, net total,
        net amount paid/received by the user""",
    "all_charges": "total charges, total fees, total charges and taxes, total taxes and charges",
    "charge": f"""charges, charge, fee, fees, fee amount, commission, brokerage, brok, brok amt,
        taxes, misc, brokerage amount, brokerage incl taxes, brokerage and taxes, fees and taxes, ett,
        stamp duty, stt, stt/ctt, gst, cgst, sgst, igst, gst on brokerage, stt amount, gst amount, sebi,
        taxes and charges, transaction cost, transaction costs, high edu cess,
        service tax, serv tax, turnover tax, sebi tax, sebi turnover tax, st on tc, edu cess,
        {_either(_LEVIED_FOR, "charges, charge, chg, fee, fees, levies")}""",
    "charge_currency": "fee currency, fee asset, fee coin",
    "currency": """currency, ccy, transaction currency, base currency, quote currency, price currency,
        trade currency""",
    "trade_id": """trade id, trade no, trade num, trade number, trd no, exchange trade id, exchange trade no,
        fill id""",
    "order_id": """exchange order id, exchange order no, order id, order no, order number, order ref,
        order ref no, transaction id, txn id, transaction no, transaction number""",
    "status": "status, order status, trade status, transaction status",
    "market": """exchange, exch, exchange segment, segment, seg, market, market type, instrument type,
        security type, option type, opt type, product, product type, series, data source, asset type,
        asset class""",
    "expiry": "expiry, expiry date, strike, strike price",
    "opening": "opening",
    "open": "open, opening units",
    "close": "close, closing units",
    "balance": "balance, unit balance, balance units",
    "account": "account, account name",
    **_leg("buy", "buy, buying, bought, purchase, purchased, entry, acquisition, acquired, inv"),
    **_leg("sell", "sell, selling, sold, sale, sales, exit, redemption, redeemed"),
}
_HEADERS["buy_price"] += ", bought at"
_HEADERS["sell_price"] += ", sold at"  # "Sell at" is as likely a target.
SEVERAL = {"charge", "pledged", "unfilled", "market", "expiry"}  # Every such column counts.
NAMING = ("isin", "symbol", "name", "scheme", "code", "coin", "metal", "plain_name")
DATES = ("date", "buy_date", "sell_date")
MONEY = ("price", "amount", "net", "buy_price", "buy_amount", "sell_price", "sell_amount")
QUANTITIES = ("quantity", "buy_quantity", "sell_quantity")


def _squeeze(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold().replace("&", "and").replace("%", "percent"))


def _words(text: str) -> list[str]:
    return [_squeeze(word) for word in text.split(",")]


_ROLES = {word: (role, rank) for role, text in _HEADERS.items() for rank, word in enumerate(_words(text))}
PAID = frozenset(_words(f"{_PAID_EACH}, {_PAID}, open value"))
HELD = frozenset(_words(_HELD))
DEPOSITORY = frozenset(_words(_DEPOSITORY))
FILLED = frozenset(_words(_FILLED))


class Header(NamedTuple):
    word: str
    role: str = ""
    rank: int = 0


@lru_cache(maxsize=4096)
def _header(label: str) -> Header:
    label = normalize("NFKC", label)
    # "Fees (in INR)" is "Fees", but "Quantity (Sold)" is not "Quantity", nor "Brokerage (%)" a charge.
    bare = label if "%" in label else re.sub(r"\(.*?\)|\[.*?\]", "", label)
    for word in (
        _squeeze(label),
        _squeeze(bare),
        re.sub("(in)?(inr|rs|rupees|utc|ist)$", "", _squeeze(bare)),
    ):
        if word in _ROLES:
            return Header(word, *_ROLES[word])
    return Header(_squeeze(bare))


def header(label: str) -> Header:
    return _header(label[:100])


# Layouts, known by these headers, whose all-figure dates have the day first: Groww's.
DAY_FIRST = [frozenset(_words("stock name, exchange order id, execution date and time, order status"))]

# Layouts, known by these headers, in which a header has another role than usual ("" for none).
PECULIAR = {
    frozenset(_words(text)): {_squeeze(label): role for label, role in roles.items()}
    for text, roles in {
        # Portfolio Performance: the value has the charges in it, and a gross amount is in foreign money.
        "value, transaction currency, shares, fees, taxes": {"value": "net", "gross amount": ""},
        # Kotak: the total of charges leaves out STT.
        "order source, misc, total charges, stt/ctt": {"total charges": ""},
        "product code, scheme description, account number": {"account number": "folio"},  # KFintech
    }.items()
}
# Headers that may count units held apart from the free ones, and those that surely do not.
SET_APART = re.compile("pledg|collateral|lien|encumb|lock|frozen|freeze|earmark|margin|mtf|loan|unsettled")
COUNT = re.compile("qty|quantity|units|shares|bal")
NOT_APART = re.compile("term|value|amount|amt|price|percent|haircut|date")

# What a row does, by the first of these that its side fits.
_MOVE = "(switch|s ?t ?p|shift|systematic transfer( plan)?)( over)?"
_ACTIONS = {
    "reversal": r".*\b(revers(al|ed)|rejection|dishonou?red)\b.*",
    "stamp": r"stamp duty( tax| charges?| on .*)?",
    "nothing": r"(stt|tds)( paid| tax| on .*)?|fees?|charges?|interest|liability|closing balance"
    r"|.*\b(dividend|idcw) (payout|paid)",
    "dividend": r"dividend|div|idcw",
    "withdrawal": r"((partial|full) )?withdraw(al|n)?",
    "bonus": r"bonus( shares| issue| units)?",
    "received": r"gift in|(transfer|delivery) in(bound)?|segregation",
    "given": r"gift out|(transfer|delivery) out(bound)?",
    "sell": rf"s|sold|sales?|swp|buy ?back|(.* )?(sell|redeem(ed)?|redemption|{_MOVE} ?out"
    r"|systematic withdrawal)( .*)?",
    "buy": r"b|p|bought|purchases|rights( issue)?|ipo|allotment|lump ?sum|one ?time"
    r"|((additional|fresh|new|initial|lump ?sum|one ?time) )?invest(ment)?( in (fund|stock))?"
    r"|(.* )?(buy(?! back)|purchased?|sip"
    rf"|{_MOVE} ?in|systematic investment|re ?invest(ed|ment)?)( .*)?",
}
UNDONE = re.compile(r"\b(cancel+(ed|ation)?|rejected|failed)\b")


@lru_cache(maxsize=4096)
def _action(text: str) -> str:
    words = " ".join(re.findall(r"[a-z]+", normalize("NFKC", text).lower()))
    found = [action for action, pattern in _ACTIONS.items() if re.fullmatch(pattern, words)]
    if not found or UNDONE.search(words) or "refund" in words or {"buy", "sell"} <= set(found):
        return ""
    return found[0]


def action(cell: str) -> str:
    """One of the keys above, or "" for words that we do not know."""
    return _action(cell[:120])


DONE = re.compile(
    r"(fully |order )?(executed|complete|completed|traded|filled|success|successful|confirmed|allotted"
    r"|processed|settled|done)",
    re.I,
)
NOT_DONE = re.compile(
    r"(order )?(cancel+ed|rejected|failed|expired|pending|open|lapsed|not executed|unexecuted|in progress"
    r"|trigger pending)( .*)?",
    re.I,
)
# What a list of lots says of each, where "open" is held and not waiting.
LOT_STATUS = re.compile(r"open|closed?|hold(ing)?|held|active|sold|exited|booked|(un)?reali[sz]ed", re.I)
SIDE_HEADING = re.compile(r"(buy|bought|purchase|sell|sold|sale)s?( trades| transactions| orders)?:?", re.I)
NOT_TRADES = re.compile(r"\b(dividends?|deposits?|withdrawals?|watch ?list)\b", re.I)
SCALED = re.compile(
    r"\b(kgs?|kilos?|mg|tolas?|oz|ounces?|lakhs?|lacs?|crores?|000s?|10 ?g[a-z]*)\b|\(lots\)", re.I
)
DERIVATIVE_MARKET = re.compile(
    r"\b(f ?& ?o|fno|fo|nfo|bfo|cds|bcd|mcx|ncdex|fut(idx|stk|cur|com)?|opt(idx|stk|cur|fut|com)?|futures?"
    r"|options?|ce|pe|derivatives?|perpetual|nsefo|bsefo)\b"
    r"|^(cd|currency|commodity|com|call|put)$",
    re.I,
)
DERIVATIVE_NAME = re.compile(
    r"\d[ -]?(CE|PE|CALL|PUT)\b|(\d|\d ?[A-Z]{3}|\b)FUT\b|^(OPT|FUT)(IDX|STK|[ -])|\bFUTURES$|^[IS]O [CP]E "
    r"|\d\d[A-Z]{3}\d{2,4}( ?[CP] ?\d|F$)"
    r"|^((BANK|FIN|MIDCP)?NIFTY|SENSEX|BANKEX|(USD|EUR|GBP|JPY)INR)"
    r"($| ?\d+ ?(JAN|FEB|MA[RY]|APR|JU[NL]|AUG|SEP|OCT|NOV|DEC))"
)
# A cell, in a column of any name, that marks its row as a derivative.
DERIVATIVE_CELL = re.compile(
    r"^((?i:f ?& ?o|fno|n?fo|(fut|opt)(idx|stk)?|futures?|options?|derivatives?)|CE|PE"
    r"|[A-F]*[G-Z][A-Z&]* ?\d\d[A-Z\d .]{3,20}(CE|PE|FUT))$",  # Not an id in hexadecimal.
    re.M,
)
DERIVATIVE_HEADING = re.compile(
    r"((equity|nse|bse|currency) )?(f ?& ?o|fno|futures( (and|&) options)?|options|derivatives"
    r"|commodit(y|ies))( trades| segment| transactions)?:?",
    re.I,
)
CASH_HEADING = re.compile(r"\b(equit(y|ies)|cash|capital|stocks|shares|funds|delivery)\b", re.I)
FOREIGN_MARKET = re.compile(r"\b(nasdaq|nyse|amex|lse|us stocks?|us equity)\b", re.I)
FUND_MARKET = re.compile(r"\b(mf|mutual funds?)\b", re.I)
COIN_MARKET = re.compile(r"\b(crypto|coingecko)\b", re.I)
COIN_PAIR = re.compile(
    r"(?:[IB]-)?([A-Z0-9]{2,12}?)(?:[/_ -]?(INR|USDT|USDC|BUSD)|[/_-](USD|BTC|ETH|WRX|BNB))"
)
BULLION = re.compile(
    r"((PHYSICAL|DIGITAL) )?(\d\d ?KT? )?GOLD( \d\d ?KT?)?"
    r"|(PHYSICAL|DIGITAL) SILVER|(GOLD|SILVER) (COIN|BAR)S?"
)
# Known as coins even where a file does not say so. None is a ticker on NSE.
_COINS = """BTC BITCOIN, ETH ETHEREUM, USDT TETHER, USDC, BNB, XRP RIPPLE, SOL SOLANA, ADA CARDANO,
    DOGE DOGECOIN, SHIB, LTC LITECOIN, TRX"""
COINS = {word: names.split()[0] for names in _COINS.split(",") for word in names.split()}
FOREIGN_MONEY = re.compile(r"\b(USD[TC]?|EUR|GBP|AED|SGD)\b|[$€£]", re.I)
RUPEES = {"", "INR", "RS", "₹", "RUPEE", "RUPEES"}
TOTAL = re.compile(
    r"(?!adani total|total (transport|market))"  # Companies and an index.
    r"(\W*((grand|sub|net|overall)[ -]?)?totals?\b.*|.*\b(sub)?totals?\W*|(net|gross) p ?& ?l)",
    re.I,
)
ISIN = re.compile(r"[A-Z]{2}[A-Z0-9]{9}[0-9]")
ISIN_IN_TEXT = re.compile(r"\bIN[EF\d][A-Z\d]{8}\d\b")
KINDS = {
    word: kind
    for kind, text in {
        "share": "share, shares, stock, stocks, equity, equities, eq, etf, etfs, gold etf, reit, invit",
        "fund": "fund, funds, mf, mutual fund, mutual funds",
        "bond": "bond, bonds, sgb, ncd, debenture",
        "coin": "coin, coins, crypto, cryptocurrency",
        "gold": "gold",
        "silver": "silver",
    }.items()
    for word in text.split(", ")
}
