"""What can be traded. Each instrument knows its value, fees, margin, limits and lots."""

from .bars import Bar, on_tick
from .base import Instrument, MarginRate, RejectReason, closing_part
from .catalog import Instruments, feed_scales

__all__ = [
    "Bar",
    "Instrument",
    "Instruments",
    "MarginRate",
    "RejectReason",
    "closing_part",
    "feed_scales",
    "on_tick",
]
