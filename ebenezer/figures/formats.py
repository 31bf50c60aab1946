"""Numbers as Indian readers write them."""

from decimal import ROUND_HALF_UP, Decimal, localcontext

from babel.numbers import format_decimal

LAKH = Decimal(100_000)
CRORE = 100 * LAKH


def _written(number: Decimal, decimals: str, *, signed: bool = False, unit: str = "") -> str:
    with localcontext(prec=200, rounding=ROUND_HALF_UP):
        digits = format_decimal(abs(number), f"#,##,##0{decimals}", locale="en_IN")
    is_zero = not digits.strip("0.")
    sign = "" if is_zero else "-" if number < 0 else "+" if signed else ""
    return f"{sign}{unit}{digits}"


def rupees(amount: Decimal, *, signed: bool = False, paise: bool = True, short: bool = False) -> str:
    """₹12,34,567.50, or with `short` ₹12.35 lakh."""
    if short and abs(amount) >= LAKH:
        # What would round to 100.00 lakh is a crore.
        size, word = (CRORE, "crore") if abs(amount) >= CRORE - 500 else (LAKH, "lakh")
        return f"{_written(amount / size, '.00', signed=signed, unit='₹')} {word}"
    return _written(amount, ".00" if paise and not short else "", signed=signed, unit="₹")


def price(amount: Decimal) -> str:
    """With the decimals that it was quoted to: four for a NAV, more for a coin worth under a rupee."""
    return _written(amount, ".00##" if amount >= 1 else ".00########", unit="₹")


def percent(number: Decimal, *, signed: bool = False) -> str:
    return f"{_written(number, '.00', signed=signed)}%"


def quantity(number: Decimal) -> str:
    return _written(number, ".########")
