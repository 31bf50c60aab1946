"""A fee paid in the coin that was traded: those units leave the wallet, and their worth is a charge."""

from decimal import Decimal

from ebenezer.ledger.importing.outcome import Answers, BadValue, Question, answer, choices
from ebenezer.ledger.trades import Trade

_PAISA = Decimal("0.01")
_QUESTION = Question(
    "coin_fee",
    "Some fees were paid in the coin that was traded. What does the quantity show?",
    choices(before="What was traded, before the fee", after="What came into or left the wallet"),
)


def after_fee(
    trade: Trade, fee: Decimal, price: Decimal | None, total: Decimal | None, answers: Answers
) -> Trade:
    """The trade as the wallet saw it. The rupees paid or received stay the same."""
    if fee >= trade.quantity:
        raise BadValue(f"the fee of {fee:f} {trade.instrument} is not less than the quantity")
    kept_back = fee if trade.side == "buy" else -fee
    traded, amount = trade.quantity, trade.amount
    if not price:
        if answer(answers, _QUESTION) == "after":
            traded += kept_back
    elif total and _is_off_by(total - price * traded, price * kept_back):  # The quantity is after the fee.
        traded += kept_back
        amount = total if amount == total else price * traded
    if amount is None:
        return trade._replace(quantity=traded - kept_back)
    worth = round(amount * kept_back / traded, 2)
    return trade._replace(
        quantity=traded - kept_back,
        amount=max(amount - worth, Decimal(0)),
        charges=trade.charges + abs(worth),
    )


def _is_off_by(gap: Decimal, worth: Decimal) -> bool:
    """Closely, since a total may also be rounded, or have a tax in it."""
    return abs(gap) > _PAISA and abs(gap - worth) < abs(worth) / 4
