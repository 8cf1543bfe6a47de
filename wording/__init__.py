"""All text that is shown in more than one language: a catalogue for each, and messages."""

from .messages import Message
from .templates import LANGUAGES, Language, catalogue, fill, label

__all__ = ["LANGUAGES", "Language", "Message", "catalogue", "fill", "label"]
