"""Posts messages at the pace that a bot allows, and makes sure that each was taken."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http import HTTPStatus
from time import monotonic, sleep, time
from typing import TYPE_CHECKING, Any

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from ....data import InputError
from .address import Webhook

if TYPE_CHECKING:
    import httpx

_TIMEOUT_S, _LONGEST_WAIT_S, _REPLY_SHOWN = 15, 120, 200
# Only a message that surely was not taken is sent again. The bots count by the minute.
_WAITS_TO_CONNECT_S, _WAITS_WHILE_BUSY_S = (1, 3), (2, 10, 50)
_SAYS_TAKEN = re.compile(r"ok|success(?:ful)?|(?:操作|请求|发送)?成功", re.IGNORECASE)
_MAY_BE_A_BOT = "If the address leads to a chat bot, name it with `webhook_kind=`."


class WebhookError(InputError):
    """The message was not taken. It never shows the address, which often holds a token."""

    def __init__(self, text: str, waits_s: tuple[float, ...] = ()) -> None:
        super().__init__(text)
        self.waits_s = waits_s
        """Before each further attempt."""


class Poster:
    def __init__(self, hook: Webhook) -> None:
        self._hook, self._sent = hook, list[float]()
        self._name = hook.bot.name if hook.bot else "The webhook"

    def post(self, body: Mapping[str, Any]) -> None:
        retrying = Retrying(
            sleep=sleep,
            retry=retry_if_exception_type(WebhookError),
            stop=lambda state: state.attempt_number > len(_waits_s(state)),
            wait=lambda state: dict(enumerate(_waits_s(state), 1)).get(state.attempt_number, 0),
            reraise=True,
        )
        retrying(lambda: self._check(self._send(body)))

    def _send(self, body: Mapping[str, Any]) -> "httpx.Response":
        import httpx

        url, bot, secret = self._hook.url, self._hook.bot, self._hook.secret
        if bot and len(self._sent) >= (count := bot.rate_limit[0]):
            sleep(max(self._sent[-count] + bot.rate_limit[1] - monotonic(), 0))
        if bot and bot.sign and secret:
            signature = bot.sign(secret, time())
            url = url.copy_merge_params(signature.query) if signature.query else url
            body = {**signature.body, **body}
        try:
            with _unlogged():
                return httpx.post(url, json=body, timeout=_TIMEOUT_S)
        except (httpx.HTTPError, UnicodeError) as error:
            is_unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            text = f"{self._name} was not reached ({type(error).__name__})."
            raise WebhookError(text, _WAITS_TO_CONNECT_S if is_unsent else ()) from None
        finally:
            self._sent.append(monotonic())

    def _check(self, response: "httpx.Response") -> None:
        bot, reply = self._hook.bot, _fields(response)
        said = str(reply.get("errmsg") or reply.get("msg") or reply.get("error") or "")
        if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
            asked = response.headers.get("Retry-After", "")
            least = min(int(asked), _LONGEST_WAIT_S) if asked.isdecimal() else 0
            waits = tuple(max(wait, least) for wait in _WAITS_WHILE_BUSY_S)
            raise WebhookError(f"{self._name} answered with status 429: too many messages.", waits)
        keys = bot.code_keys if bot else ()
        code = next((reply[key] for key in keys if key in reply), None)
        if code := code if keys else _refusal_in(reply, said):
            number = int(code) if re.fullmatch(r"-?\d+", str(code)) else 0
            advice = bot.advice.get(number, "") if bot else _MAY_BE_A_BOT
            text = f"{self._name} refused the message{self._quoted(f'{code} {said}')}. {advice}"
            is_busy = bot and bot.busy and re.match(bot.busy, f"{number} {said}", re.IGNORECASE)
            raise WebhookError(text.strip(), _WAITS_WHILE_BUSY_S if is_busy else ())
        if not response.is_success:
            word = response.text if re.fullmatch(r"\w+", response.text) else said
            status = f"{response.status_code}{self._quoted(word)}"
            raise WebhookError(f"{self._name} answered with status {status}.")
        if keys and not any(reply.get(key) == 0 for key in keys):
            raise WebhookError(
                f"The answer is not {self._name}'s, so the message may not have arrived. "
                "Check the address and `webhook_kind=`."
            )

    def _quoted(self, said: str) -> str:
        text = " ".join(self._hook.without_secrets(said).split())[:_REPLY_SHOWN]
        return f" ({''.join(filter(str.isprintable, text))})" if text else ""


def _waits_s(state: RetryCallState) -> tuple[float, ...]:
    """Those that the last attempt's error asks for."""
    return getattr(state.outcome and state.outcome.exception(), "waits_s", ())


def _fields(response: "httpx.Response") -> Mapping[str, Any]:
    with suppress(ValueError):
        if isinstance(reply := response.json(), dict):
            return reply
    return {}


def _refusal_in(reply: Mapping[str, Any], said: str) -> str:
    """The code, if a relay passes on a bot's refusal. A user's server may say yes in any way."""
    for key in ("errcode", "code", "StatusCode"):
        code = str(reply.get(key))
        is_error = re.fullmatch(r"-?\d+", code) and not re.fullmatch(r"0|2\d\d", code)
        if is_error and not _SAYS_TAKEN.fullmatch(said or str(reply.get("message"))):
            return code
    return "not ok" if any(reply.get(key) is False for key in ("ok", "success")) else ""


@contextmanager
def _unlogged() -> Iterator[None]:
    """httpx would write the address to a program's log."""
    logger = logging.getLogger("httpx")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
