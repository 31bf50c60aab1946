"""An invented market. Every price is a function of the instrument and the date, so restarts agree."""

from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache
from math import exp, sin
from string import ascii_uppercase, digits
from typing import NamedTuple
from zlib import crc32

EPOCH = date(2026, 1, 1).toordinal()
_INVENTED = 1100


class Share(NamedTuple):
    symbol: str
    name: str
    isin: str
    code: str
    base: float
    # From this day there are two shares for each one. A split also changes the ISIN.
    doubles_on: date | None = None
    new_isin: str | None = None

    def isin_on(self, day: date) -> str:
        return self.new_isin if self.new_isin and self.doubles_on and day >= self.doubles_on else self.isin


class Fund(NamedTuple):
    name: str
    isin: str
    code: str
    base: float
    in_shares: float  # The rest earns steady interest.


class Coin(NamedTuple):
    id: str
    symbol: str
    name: str
    base: float


def trades_on(day: date) -> bool:
    return day.weekday() < 5


def trading_days(first: date, last: date) -> list[date]:
    days = (first + timedelta(ahead) for ahead in range((last - first).days + 1))
    return [day for day in days if trades_on(day)]


def traded(day: date, today: date) -> list[Share]:
    """Beyond the last five weeks ever fewer shares traded, down to the first 50, so a year loads quickly."""
    fading = max((today - day).days - 35, 0)
    return COMPANIES[: max(round(_INVENTED * 0.92**fading), 50)] + COMPANIES[_INVENTED:] + ETFS


def close(share: Share, day: date) -> Decimal:
    before_action = 2 if share.doubles_on and day < share.doubles_on else 1
    own = 0 if share in ETFS else _wander(share.code, day)
    return Decimal(f"{share.base * before_action * _trend(day) * exp(own):.2f}")


def nav(fund: Fund, day: date) -> Decimal:
    interest = 1.068 ** ((day.toordinal() - EPOCH) / 365)
    shares = _trend(day) * exp(_wander(fund.code, day) / 3)
    return Decimal(f"{fund.base * (fund.in_shares * shares + (1 - fund.in_shares) * interest):.4f}")


def level(index: str, day: date) -> Decimal:
    own = 0 if index.upper() == "NIFTY 50" else _wander(index.upper(), day) / 3
    return Decimal(f"{INDICES[index] * _trend(day) * exp(own):.2f}")


def coin_price(coin: Coin, day: date) -> Decimal:
    return Decimal(f"{coin.base * exp(1.6 * _wander(coin.id, day)):.2f}")


def per_gram(metal: str, day: date) -> Decimal:
    rise = 1.12 ** ((day.toordinal() - EPOCH) / 365)
    return Decimal(f"{METALS[metal] * rise * exp(_wander(metal, day) / 2):.1f}")


@lru_cache(maxsize=1024)
def _trend(day: date) -> float:
    """The whole market: 11% a year, with swings at many scales."""
    t = day.toordinal() - EPOCH
    swings = sum(0.0031 * days**0.5 * sin(t / days + days) for days in (0.7, 1.3, 2.9, 6.1, 13.7, 31, 67))
    return exp(0.104 * t / 365 + swings)


def _wander(key: str, day: date) -> float:
    t, seed = day.toordinal() - EPOCH, crc32(key.encode())
    slow = 0.11 * sin(t / (70 + seed % 90) + seed) + 0.035 * sin(t / (9 + seed % 13) + seed // 7)
    return slow + 0.009 * sin(t * (1 + seed % 101 / 60) + seed // 11)


def _isin(kind: str, number: int, issue: int = 1) -> str:
    """With a true check digit, under an issuer code that is not in use."""
    letters = digits + ascii_uppercase
    body = f"IN{kind}Z{letters[number // 1296]}{letters[number // 36 % 36]}{letters[number % 36]}01{issue:02}"
    figures = "".join(str(int(letter, 36)) for letter in body)[::-1]
    total = sum(sum(divmod(int(figure) * (2 - place % 2), 10)) for place, figure in enumerate(figures))
    return f"{body}{-total % 10}"


_HOUSES = """Gulmohar Palash Amaltas Bulbul Chinar Deodar Semal Sarus Koel Mynah Champa Kadamba Mahua Jamun
Tamarind Banyan Peepal Hornbill Monal Barbet Drongo Munia Shikra Chital Sambar Nilgai Gaur Hangul Markhor
Kurinji Parijat Ketaki Bakul Shisham Kachnar Tendu Rohida Buransh Kokum Karonda""".split()  # noqa: SIM905
_TRADES = """Motors Software Bank Pharma Foods Power Cement Paints Steel Textiles Pumps Cables Tyres Paper
Sugar Hotels Ports Glass Finance Chemicals Ceramics Logistics Telecom Retail Realty Tea Insurance Airways
Tools Seeds""".split()  # noqa: SIM905


def _company(number: int) -> Share:
    lap, house = divmod(number, len(_HOUSES))
    first, second = _HOUSES[house], _TRADES[(lap + house) % len(_TRADES)]
    symbol = f"{first[:6]}{second[:4]}".upper()
    base = 180 + crc32(symbol.encode()) % 2400
    return Share(symbol, f"{first} {second} Limited", _isin("E", number), str(990000 + number), base)


def _fund(number: int) -> Fund:
    styles = (("Flexi Cap", 1), ("Mid Cap", 1), ("Short Duration", 0), ("Balanced Advantage", 0.6))
    lap, house = divmod(number, len(_HOUSES))
    series, turn = divmod(lap, len(styles))
    style, in_shares = styles[(turn + house) % len(styles)]
    name = f"{_HOUSES[house]} {style} Fund" + (f" Series {series}" if series else "")
    return Fund(name, _isin("F", number), str(900000 + number), 20 + number * 37 % 160, in_shares)


def _first_monday(year: int, month: int) -> date:
    return date(year, month, 7) - timedelta(date(year, month, 7).weekday())


SHARES = [_company(number) for number in range(_INVENTED)]
# A few real names, at invented prices, so that a visitor's own file finds something.
SHARES += [
    Share("RELIANCE", "Reliance Industries Limited", "INE002A01018", "500325", 1400),
    Share("TCS", "Tata Consultancy Services Limited", "INE467B01029", "532540", 2800),
    Share("M&M", "Mahindra & Mahindra Limited", "INE101A01026", "500520", 3300),
    Share("INFY", "Infosys Limited", "INE009A01021", "500209", 1500),
    Share("HDFCBANK", "HDFC Bank Limited", "INE040A01034", "500180", 950),
    Share("ICICIBANK", "ICICI Bank Limited", "INE090A01021", "532174", 1350),
    Share("SBIN", "State Bank of India", "INE062A01020", "500112", 900),
    Share("ITC", "ITC Limited", "INE154A01025", "500875", 350),
]
# One company splits each March and another gives a bonus each September, so any year has one of both.
SPLITS = [
    _company(1100 + n)._replace(doubles_on=_first_monday(2024 + n, 3), new_isin=_isin("E", 1100 + n, 2))
    for n in range(40)
]
BONUSES = [_company(1140 + n)._replace(doubles_on=_first_monday(2024 + n, 9)) for n in range(40)]
ETFS = [Share("PALASHNIFTY", "Palash Nifty 50 ETF", _isin("F", 9000), "999000", 265)]
COMPANIES = SHARES + SPLITS + BONUSES
FUNDS = [_fund(number) for number in range(5100)]
INDICES = {
    "Nifty 50": 24_600,
    "Nifty Next 50": 68_000,
    "Nifty 500": 22_800,
    "NIFTY Midcap 100": 58_000,
    "NIFTY Smallcap 100": 17_500,
    "Nifty Bank": 56_000,
    "Nifty IT": 33_000,
}
COINS = [
    Coin("bitcoin", "BTC", "Bitcoin", 7_400_000),
    Coin("ethereum", "ETH", "Ethereum", 230_000),
    Coin("solana", "SOL", "Solana", 11_000),
]
METALS = {"gold": 12_800, "silver": 170}
