"""HTTP requests with rate limits, timeouts, and retries with exponential backoff."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from ...wording import Message
from ..errors import InputError

# tenacity and httpx are slow to load, and are imported only by a command that downloads.
if TYPE_CHECKING:
    from tenacity import RetryCallState

MAX_REPLY_BYTES = 2**27

_LONGEST_WAIT_S = 120
_TIMEOUTS_A_REPLY = 10
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Basisline)"}

Result = TypeVar("Result")


class Site(NamedTuple):
    """Errors give its name, since a mirror's address may hold a password."""

    name: str
    url: str
    request_limit: int | None = None
    """The requests that one fetch may send, if the site bans a client that sends more."""

    def message(self, code: str, **values: Any) -> Message:
        return Message.of(code, site=self.name, **values)


class Request(NamedTuple):
    site: Site
    path: str
    query: Mapping[str, str] | None = None


class DownloadError(InputError):
    """A source did not give what it should have."""

    def __init__(self, reason: Message, retry_after_s: float = 0) -> None:
        super().__init__(reason)
        self.reason, self.retry_after_s = reason, retry_after_s


class Blocked(DownloadError):
    """A site has banned this client for a while, or would if it were asked again."""


@dataclass
class Downloader:
    """Requests to a site are `pause_s` apart. Waits after failures start at `backoff_s` and double.

    A site that has used up its `attempts` gets one for each request, until it answers again.
    One that has banned the client, or whose request limit is reached, gets none.
    """

    timeout_s: float = 30
    pause_s: float = 1
    backoff_s: float = 2
    attempts: int = 4
    sleep: Callable[[float], None] = time.sleep
    mirrors: Mapping[Site, str] = field(default_factory=dict, repr=False)
    _last_request: dict[Site, float] = field(default_factory=dict, repr=False)
    _failing: set[Site] = field(default_factory=set, repr=False)
    _requests: Counter[Site] = field(default_factory=Counter, repr=False)
    _banned: set[Site] = field(default_factory=set, repr=False)

    def through(self, mirrors: Mapping[Site, str]) -> Self:
        """A copy that uses these mirrors, with no record of failures."""
        mirrors = {**self.mirrors, **mirrors}
        return replace(self, mirrors=mirrors, _failing=set(), _requests=Counter(), _banned=set())

    def once(self) -> Self:
        """A copy that shares this one's rate limit, and does not retry."""
        return replace(self, attempts=1, _failing=set())

    def get(self, request: Request, read: Callable[[bytes], Result]) -> Result:
        """`read` of the reply. If it raises, the reply counts as a failure."""
        from tenacity import Retrying, retry_if_exception, stop_after_attempt

        retrying = Retrying(
            sleep=self.sleep,
            stop=stop_after_attempt(1 if request.site in self._failing else self.attempts),
            wait=self._wait,
            retry=retry_if_exception(lambda error: type(error) is DownloadError),
            reraise=True,
        )
        self._failing.add(request.site)
        result = retrying(self._attempt, request, read)
        self._failing.discard(request.site)
        return result

    def _wait(self, state: "RetryCallState") -> float:
        asked = getattr(state.outcome and state.outcome.exception(), "retry_after_s", 0)
        return min(max(self.backoff_s * 2 ** (state.attempt_number - 1), asked), _LONGEST_WAIT_S)

    def _attempt(self, request: Request, read: Callable[[bytes], Result]) -> Result:
        import httpx

        site = request.site
        if site in self._banned:
            raise Blocked(site.message("fetching.banned"))
        if self._requests[site] == site.request_limit:
            raise Blocked(site.message("fetching.allowance", count=site.request_limit))
        self._requests[site] += 1
        last = self._last_request.get(site, -float("inf"))
        if (rest := last + self.pause_s - time.monotonic()) > 0:
            self.sleep(rest)
        try:
            body = self._body(request)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            reason = site.message("fetching.not_reached", error=type(error).__name__)
            raise DownloadError(reason) from None
        finally:
            self._last_request[site] = time.monotonic()
        try:
            return read(body)
        except DownloadError:
            raise
        except InputError as error:
            raise DownloadError(Message.given(str(error))) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise DownloadError(site.message("fetching.other_layout")) from None

    def _body(self, request: Request) -> bytes:
        import httpx

        site, path, query = request
        deadline = time.monotonic() + self.timeout_s * _TIMEOUTS_A_REPLY
        with httpx.stream(
            "GET",
            self.mirrors.get(site, site.url).rstrip("/") + path,
            params=query,
            headers=_HEADERS,
            timeout=self.timeout_s,
            follow_redirects=True,
        ) as reply:
            if site.request_limit and reply.status_code == httpx.codes.FORBIDDEN:
                self._banned.add(site)
                raise Blocked(site.message("fetching.banned"))
            if not reply.is_success:
                reason = site.message("fetching.status", status=reply.status_code)
                asked = reply.headers.get("Retry-After", "")
                raise DownloadError(reason, int(asked) if asked.isdecimal() else 0)
            body = bytearray()
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise DownloadError(
                        site.message("fetching.too_large", mib=MAX_REPLY_BYTES >> 20)
                    )
                if time.monotonic() > deadline:
                    raise DownloadError(site.message("fetching.too_slow"))
        if not body.strip():
            raise DownloadError(site.message("fetching.empty"))
        if body.lstrip().startswith(b"<"):
            raise DownloadError(site.message("fetching.web_page"))
        return bytes(body)
