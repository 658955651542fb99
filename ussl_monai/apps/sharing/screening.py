"""Searching outgoing text for whatever names a site's patients, files or folders."""

import re
from collections.abc import Iterable, Iterator, Mapping

from ussl_monai.io import InputError
from ussl_monai.io.formats import CLIP_SUFFIXES

_PATTERNS = {
    "a local path": re.compile(r"(?<![\w/.)\]}>])~?/[\w.]\S*|\b[a-z]:[\\/](?!/)\S*|\\\\\w\S*|file:/\S*"),
    "a file name": re.compile(rf"[\w-]{{1,200}}({'|'.join(map(re.escape, CLIP_SUFFIXES))})\b"),
}
_DIGEST = re.compile(r"\b[0-9a-f]{64}\b")
_LONG = 6


def strings(value: object) -> Iterator[str]:
    """The keys and text in a JSON value, and numbers long enough to be someone's."""
    match value:
        case str():
            yield value
        case int() if len(str(value)) >= _LONG:
            yield str(value)
        case Mapping():
            yield from strings(list(value.items()))
        case list() | tuple():
            for item in value:
                yield from strings(item)


class Screen:
    """Refuses text that holds a path, a scan's file name or one of `names`.

    Args:
        names: From the site's records. One as short as `12` cannot be told from any other number.
        ordinary: The package's own text. A name that is one of its words, such as `left`, says nothing.
    """

    def __init__(self, names: Iterable[str], ordinary: Iterable[str]) -> None:
        words = "\n".join(ordinary).casefold()
        self.names = sorted(
            name
            for name in map(str.casefold, names)
            if _is_distinct(name) or (len(name) >= 3 + name.isdecimal() and not _has(words, name))
        )

    def check(self, where: object, texts: Iterable[str], remedy: str, *, code: bool = False) -> None:
        """`code` is full of words and example paths, so only unmistakable names count in it."""
        # Any short number turns up by chance in the digest of some weights.
        text = _DIGEST.sub(lambda match: match[0] * (match[0] in self.names), "\n".join(texts).casefold())
        found = [(what, match[0]) for what, p in _PATTERNS.items() if not code and (match := p.search(text))]
        names = filter(_is_distinct, self.names) if code else self.names
        found += [("a name from this site's data", name) for name in names if _has(text, name)]
        for what, name in found:
            raise InputError(f"{where} holds {what}, '{name[:80]}', which must not leave the site. {remedy}.")


def _is_distinct(name: str) -> bool:
    return len(name) >= _LONG and bool(re.search(r"[\d/\\]", name))


def _has(text: str, name: str) -> bool:
    if name not in text:
        return False
    if name.isdecimal():
        return bool(re.search(rf"(?<!\d){name}(?!\d)", text))
    return _is_distinct(name) or bool(re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", text))
