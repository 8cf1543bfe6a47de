"""All text that is shown in more than one language: a catalogue for each, and messages."""

from .advice import call, for_shell
from .messages import Message
from .templates import LANGUAGES, Language, catalogue, fill, label

__all__ = ["LANGUAGES", "Language", "Message", "call", "catalogue", "fill", "for_shell", "label"]
