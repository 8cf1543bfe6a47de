"""Where messages go, as the user gave it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from ....data import InputError
from ....data.errors import suggest
from .bots import BOTS, Bot, bot_at

if TYPE_CHECKING:
    import httpx

_PLAIN, _LONGEST_KEYWORD = "json", 100


@dataclass(frozen=True)
class Webhook:
    """The address and the secret let anybody post, so neither is ever shown."""

    url: "httpx.URL" = field(repr=False)
    bot: Bot | None = field(repr=False)
    """None for the plain JSON."""
    secret: str = field(repr=False)
    keyword: str

    @classmethod
    def parse(
        cls, url: str | None, kind: str | None, secret: str | None, keyword: str | None
    ) -> Self | None:
        """None if nothing is given."""
        url, kind, secret, keyword = ((text or "").strip() for text in (url, kind, secret, keyword))
        if not url:
            if kind or secret or keyword:
                raise InputError(
                    "A webhook's kind, secret or keyword is given without its address. "
                    "Add `webhook=`, or set BASISLINE_WEBHOOK."
                )
            return None
        address = _address(url)
        if (kind := kind.lower()) not in ("", _PLAIN, *BOTS):
            raise InputError(f"There is no such kind of webhook. {suggest(kind, [_PLAIN, *BOTS])}")
        bot = BOTS.get(kind) if kind else bot_at(address.host, address.path)
        if secret and not (bot and bot.sign):
            raise InputError(
                "Only dingtalk and feishu messages are signed, and this webhook is "
                f"{bot.name if bot else 'plain JSON'}. Set `webhook_kind=`, or drop the secret."
            )
        if len(keyword) > _LONGEST_KEYWORD:
            raise InputError(f"The webhook's keyword has over {_LONGEST_KEYWORD} characters.")
        return cls(address, bot, secret, keyword)

    def without_secrets(self, text: str) -> str:
        """A server's reply may quote the request."""
        url, hidden = self.url, "***"
        token = "" if url.query else url.path.rstrip("/").rpartition("/")[2]
        values = [value for _, value in url.params.multi_items()]
        parts = {str(url), url.query.decode(), url.path.strip("/"), url.host, url.password}
        for part in sorted({*parts, *values, token, self.secret}, key=len, reverse=True):
            text = text.replace(part, hidden) if len(part) > len(hidden) else text
        return text


def _address(url: str) -> "httpx.URL":
    import httpx  # Slow to load, and most steps have no webhook.

    try:
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host:
            return address
    except (httpx.InvalidURL, ValueError):
        pass
    raise InputError("The webhook must be an address that begins with http:// or https://.")
