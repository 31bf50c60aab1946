"""The owner, or a member."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Person:
    name: str
    portfolios: frozenset[int] | None  # None: all of them, which only the owner has.
    member_id: int | None = None

    @property
    def is_owner(self) -> bool:
        return self.portfolios is None

    def may_see(self, portfolio_id: int | None) -> bool:
        """None stands for what belongs to the whole instance."""
        return self.portfolios is None or portfolio_id in self.portfolios


OWNER = Person("Owner", None)
