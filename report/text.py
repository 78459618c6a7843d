"""Users' names and the tables' numbers, made fit to read."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate, pairwise

from markupsafe import Markup, escape

# What XML forbids, and the marks that would turn the text around a name back to front.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LONGEST_NAME = 28
NAME_START, NAME_END = "\u2068", "\u2069"


def visible(text: str) -> str:
    """Control characters spelled out, as JSON spells them."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def with_code(message: str) -> Markup:
    """A message as text in a page, with its back-quoted field names set as code."""
    return Markup(re.sub(r"`([a-z_.-]+)`", r"<code>\1</code>", str(escape(visible(message)))))


def one_line(text: str) -> str:
    return visible(re.sub(r"[\t\r\n]+", " ", text))


def named(name: str) -> str:
    """A user's name inside one of our sentences, marked so that the page can set it apart."""
    return f"{NAME_START}{one_line(name)}{NAME_END}"


def joined(parts: Iterable[str], most: int = 8) -> str:
    parts = list(parts)
    *others, last = parts if len(parts) <= most else [*parts[:most], f"{len(parts) - most} more"]
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def clipped(text: str, most: int = _LONGEST_NAME) -> str:
    """Cut from the middle, since names tend to differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"


class ShortNames:
    """Names short enough for a figure, and still distinct."""

    def __init__(self, *families: Iterable[str]) -> None:
        self._short = {name: short for names in families for name, short in _shorten(names).items()}
        longest_first = sorted(self._short, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def __call__(self, name: str) -> str:
        return self._short.get(name) or clipped(one_line(name))

    def within(self, text: str, most: int = 100) -> str:
        """Shorten the names in a label that is made of several."""
        return clipped(one_line(self._pattern.sub(lambda match: self(match[0]), text)), most)


def _shorten(names: Iterable[str]) -> dict[str, str]:
    """Long names lose the words that they all share, and keep those that tell them apart."""
    long = {name: one_line(name) for name in names if len(one_line(name)) > _LONGEST_NAME}
    texts = list(long.values())
    start = _shared_words(texts)
    end = _shared_words([text[start:][::-1] for text in texts])
    texts = ["…" * bool(start) + text[start : len(text) - end] + "…" * bool(end) for text in texts]
    split = [tuple(re.findall(r"[^\W_]+|.", text)) for text in texts]
    # A word tells names apart if, after the same words, another name goes on differently.
    starts = [list(accumulate(words, lambda *both: hash(both), initial=0)) for words in split]
    ways = Counter(before for before, _ in {step for each in starts for step in pairwise(each)})
    short = [
        _abridged(words, [at for at in range(len(words)) if ways[before[at]] > 1])
        for words, before in zip(split, starts, strict=True)
    ]
    uses = Counter(short)
    return {
        name: text if uses[text] == 1 else f"{clipped(text, _LONGEST_NAME - 5)} #{number}"
        for number, (name, text) in enumerate(zip(long, short, strict=True), start=1)
    }


def _abridged(words: tuple[str, ...], telling: list[int]) -> str:
    """The telling words, and as many of their nearest neighbours as have room."""

    def text_of(kept: set[int]) -> str:
        text = "".join(word if at in kept else "…" for at, word in enumerate(words))
        return re.sub(r"\s*…[…\s]*", "…", text)

    if not telling:
        return clipped("".join(words))
    kept = set(telling)
    for at in sorted(range(len(words)), key=lambda at: min(abs(at - each) for each in telling)):
        if kept & {at - 1, at + 1} and len(text_of(kept | {at})) <= _LONGEST_NAME:
            kept.add(at)
    # A long name is better than a misleading one.
    return clipped(text_of(kept), _LONGEST_NAME + 12 * (len(telling) > 1))


def _shared_words(texts: list[str]) -> int:
    """The length of the whole words with which all of the texts start, if it is worth cutting."""
    shared = os.path.commonprefix(texts) if len(texts) > 1 else ""  # noqa: RUF071
    words = re.match(r".{4,}[\W_]", shared)
    return words.end() if words else 0


def magnitude(value: float) -> int:
    """The power of ten of the first digit."""
    return math.floor(math.log10(abs(value))) if value and math.isfinite(value) else 0


def to_place(value: float, place: int) -> str:
    """Rounded so that the last digit stands for 10**place."""
    if not math.isfinite(value):
        return "–"
    if value and (place >= 8 or magnitude(value) >= 15 or (place < -6 and magnitude(value) < -4)):
        return f"{value:.{min(max(magnitude(value) - place, 0), 15)}e}"
    return f"{value:z,.{min(max(-place, 0), 15)}f}" if value or place >= -6 else "0"


def as_precise_as(value: float, lower: float, upper: float) -> str:
    """With the digits that an interval of this width can support."""
    return to_place(value, magnitude(upper - lower or value) - 1)


def estimate(value: float, lower: float, upper: float, unit: str = "") -> str:
    middle, low, high = (as_precise_as(each, lower, upper) for each in (value, lower, upper))
    return f"{middle}{unit} (95% interval {low} to {high})"
