"""Messages in the form that similarity measures compare."""

from collections.abc import Sequence
from itertools import pairwise

from metasift.cbr.similarity import Profile, Text
from metasift.messages.features import MOST_WORDS
from metasift.messages.types import Message
from metasift.messages.words import split_words

MOST_CHARACTERS = 20 * MOST_WORDS


def profiles(messages: Sequence[Message]) -> list[Profile]:
    """Each message's attributes, and its words under "text"."""
    words = split_words([message.text[:MOST_CHARACTERS] for message in messages])
    spans = pairwise(words.starts.tolist())
    return [
        {**message.attributes, "text": Text(frozenset(words.hashes[begin:end].tolist()))}
        for message, (begin, end) in zip(messages, spans, strict=True)
    ]
