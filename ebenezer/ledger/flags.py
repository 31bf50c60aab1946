"""What a reader must know before trusting a holding's value."""

from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal

from ebenezer.ledger.lots import Position
from ebenezer.ledger.results import Flag
from ebenezer.ledger.valuation import Worth
from ebenezer.words import day_in_words

OLD = timedelta(days=10)


def plain(number: Decimal) -> Decimal:
    """Without trailing zeros or an exponent."""
    return Decimal(f"{number.normalize():f}")


def flags_of(position: Position, now: Worth, today: date) -> Iterator[Flag]:
    if position.oversold:
        yield Flag(
            "oversold",
            "oversold",
            f"{plain(position.oversold):f} more were sold than the books held. Import the earlier purchases.",
        )
    if not position.quantity:
        return
    if now.close is None:
        yield Flag("no_price", "no price", "No price is known, so it counts at cost.")
    elif today - now.close.day > OLD:
        yield Flag("old_price", "old price", f"The last price is from {day_in_words(now.close.day)}.")
    if now.stranded_since:
        yield Flag(
            "unconfirmed",
            "split or bonus?",
            f"By {day_in_words(now.stranded_since)} its ISIN had changed or its price had dropped as after "
            "a split or bonus, but none is listed. Earlier purchases are not valued at later prices until "
            "the exchange lists it, or you add the new shares as a purchase at price 0.",
        )
    if uncosted := position.uncosted:
        yield Flag(
            "unknown_cost",
            "cost unknown",
            f"The cost of {plain(uncosted):f} units is not known, so they are left out of cost and gain.",
        )
    held_since = min(lot.day for lot in position.lots)
    for action in position.unapplied:
        if held_since < action.ex_date:
            yield Flag(
                "action", "not applied", f"Not applied: {action.subject} ({day_in_words(action.ex_date)})."
            )
    security = position.security
    if (
        now.close
        and security.identity.listed_as
        and held_since < now.close.day
        and not security.is_checked(held_since + timedelta(days=1), now.close.day)
    ):
        yield Flag(
            "unchecked",
            "splits unchecked",
            "The exchange's list of splits and bonuses has not been read for all the time that this was "
            "held. Add any such shares as a purchase at price 0.",
        )
