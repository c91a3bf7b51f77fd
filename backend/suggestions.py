"""What a user may have meant by a name that does not exist."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(word: str, choices: Iterable[str], most: int = 1, likeness: float = 0.6) -> list[str]:
    """The choices that `word` could be a misspelling of, the likeliest first."""
    return get_close_matches(word, list(choices), most, likeness)


def did_you_mean(word: str, choices: Iterable[str], otherwise: str = "", quote: str = "") -> str:
    """A sentence to end a message with, its leading space included. It may be empty."""
    if near := nearest(word, choices):
        return f" Did you mean {quote}{near[0]}{quote}?"
    return otherwise and f" {otherwise}"
