"""Which orders the broker takes at all: real contracts, whole lots, and members of the universe."""

from collections.abc import Collection, Iterable

from ...data import InputError
from ...wording import Message
from ..accounting.account import Account
from ..accounting.instruments import closing_part
from .order_book import OrderBook, Ticket


class OrderChecks:
    """`feeds` are those that the strategy names, and `products` those that the account trades."""

    def __init__(
        self, account: Account, book: OrderBook, feeds: Collection[str], products: Collection[str]
    ) -> None:
        self._account, self._book, self._feeds, self._products = account, book, feeds, products
        self._presumed: set[str] = set()

    def presume_main(self, feeds: Iterable[str]) -> None:
        """What these hold rolls with the main contract, unless their first order names one."""
        self._presumed = {*self._products} & {*feeds}
        self._book.follows_main |= dict.fromkeys(sorted(self._presumed), True)

    def check_contract(self, feed: str, contract: str | None) -> None:
        """Raises unless an order on `feed` may name `contract`, or name none."""
        account, is_future, follows = self._account, feed in self._products, contract is None
        if not follows:
            listed = account.instruments.history(account.today).listed
            if not (is_future and contract in (*listed(feed)["contract"], *account.held(feed))):
                raise InputError(
                    f"'{contract}' is not a contract of '{feed}' on {account.today}. "
                    "See broker.history.listed(product)."
                )
        if feed in self._presumed:
            self._presumed.remove(feed)
            self._book.follows_main[feed] = follows
        if is_future and self._book.follows_main.setdefault(feed, follows) != follows:
            raise InputError(
                f"Orders in {feed} must all name a contract, or all follow the main one."
            )

    def check_lots(self, ticket: Ticket) -> None:
        """Refuses a size that the exchange would not take."""
        account, feed, size = self._account, ticket.feed, ticket.left
        spot = None if feed in self._products else account.instruments.spot(feed)
        if spot and not spot.accepts(size, account.quantity(feed)):
            code = "events.odd_lot" if abs(size) >= spot.min_units else "top_k.under_minimum"
            reason = Message.of(code, lot=max(spot.lot, spot.min_units))
            account.record(feed, "refused", size, reason)
            self._book.end(ticket, "rule")

    def opens_non_member(self, ticket: Ticket) -> bool:
        """A symbol that is traded as a member may have left the universe overnight."""
        account, code, size = self._account, ticket.feed, ticket.left
        if code in self._feeds or code not in account.instruments.column_of:
            return False
        is_opening = closing_part(account.quantity(code), size) != size
        return is_opening and not account.instruments.is_member(code, account.today)
