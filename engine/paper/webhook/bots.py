"""Each kind of chat bot's payload, size and rate limits, signature and error codes."""

import base64
import hmac
import html
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# These bots have no way to escape a mention or a tag, so the sign becomes its full-width twin.
_FULL_WIDTH = str.maketrans("@<>", "\uff20\uff1c\uff1e")
_CHECK_ADDRESS = "Check the address, and that the bot is still in its group."
_CHECK_KEYWORD = "Give one of the bot's keywords as `webhook_keyword=`."
_TEN_MINUTES = "It took over 20 messages in a minute, and now refuses all for ten minutes."


class Signature(NamedTuple):
    """What to add to the address's query, and to the body."""

    query: Mapping[str, str]
    body: Mapping[str, str]


@dataclass(frozen=True)
class Bot:
    name: str
    address: str
    """A pattern for the host and path of its addresses."""
    body: Callable[[str], dict[str, Any]]
    escape: Callable[[str], str]
    """Works a character at a time."""
    max_bytes: int
    rate_limit: tuple[int, float]
    """At most so many messages in so many seconds."""
    code_keys: tuple[str, ...] = ()
    """Where its reply must have a 0."""
    sign: Callable[[str, float], Signature] | None = None
    """From the secret and the time."""
    busy: str = ""
    """A pattern for the code and text of the refusals that pass within a minute."""
    advice: Mapping[int, str] = field(default_factory=dict)


def _digest(key: str, message: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()


def _sign_dingtalk(secret: str, now: float) -> Signature:
    stamp = str(int(now * 1000))
    return Signature({"timestamp": stamp, "sign": _digest(secret, f"{stamp}\n{secret}")}, {})


def _sign_feishu(secret: str, now: float) -> Signature:
    stamp = str(int(now))
    return Signature({}, {"timestamp": stamp, "sign": _digest(f"{stamp}\n{secret}", "")})


def _full_width(text: str) -> str:
    return text.translate(_FULL_WIDTH)


# DingTalk and Feishu take about 20,000 bytes, which is far more than a phone shows well.
BOTS = {
    "wecom": Bot(
        name="WeCom",
        address=r"^qyapi\.weixin\.qq\.com/|/cgi-bin/webhook/send$",
        body=lambda text: {"msgtype": "text", "text": {"content": text}},
        escape=_full_width,
        max_bytes=2048,
        rate_limit=(20, 61),
        code_keys=("errcode",),
        busy="(-1|45009) ",
        advice={93000: _CHECK_ADDRESS},
    ),
    "dingtalk": Bot(
        name="DingTalk",
        address=r"^oapi\.dingtalk\.com/|/robot/send$",
        body=lambda text: {"msgtype": "text", "text": {"content": text}},
        escape=_full_width,
        max_bytes=4000,
        rate_limit=(20, 61),
        code_keys=("errcode",),
        sign=_sign_dingtalk,
        busy="(-1|660026) ",
        advice={
            310000: "By the bot's security setting, give `webhook_keyword=`, or give "
            "`webhook_secret=` and check the clock, or allow this machine's IP address.",
            **dict.fromkeys((130101, 410100), _TEN_MINUTES),
            **dict.fromkeys((300001, 300005, 400013, 400101, 400102, 400106), _CHECK_ADDRESS),
        },
    ),
    "feishu": Bot(
        name="Feishu",
        address=r"/open-apis/bot/v2/hook/",
        body=lambda text: {"msg_type": "text", "content": {"text": text}},
        escape=_full_width,
        max_bytes=4000,
        rate_limit=(3, 2),  # Under both 5 a second and 100 a minute.
        code_keys=("code", "StatusCode"),
        sign=_sign_feishu,
        busy="11232 |9499 too many request",  # 9499 is also any bad request.
        advice={
            19021: "Check `webhook_secret=`, and this machine's clock.",
            19022: "Allow this machine's IP address in the bot's settings.",
            19024: _CHECK_KEYWORD,
        },
    ),
    "slack": Bot(
        name="Slack",
        address=r"^hooks\.slack(?:-gov)?\.com/services/|/services/T[A-Z\d]+/B[A-Z\d]+/",
        body=lambda text: {"text": text, "mrkdwn": False},
        escape=lambda text: _full_width(html.escape(text, quote=False)),
        max_bytes=4000,
        rate_limit=(1, 1),
    ),
}


def bot_at(host: str, path: str) -> Bot | None:
    """The path alone may identify it, since firms self-host these services, or a proxy."""
    return next((bot for bot in BOTS.values() if re.search(bot.address, host + path)), None)
