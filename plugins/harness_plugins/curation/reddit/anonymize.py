"""Reddit's text as its readers saw it, and without users' names."""

import html
import re
import string
from collections.abc import Container, Iterable

SOMEONE = "[user]"

# Reddit escapes what people type, so an entity that they typed is escaped twice.
_ENTITY = re.compile(r"&(?:amp;)?(#?\w{1,32};)")
# Both start with a literal, which a regex finds many times faster than a set of alternatives.
_NAME = re.compile(r"/(?:(?<=[uU]/)|(?<=[uU]\\/)|(?<=/user/)|(?<=r/)u_)((?:[A-Za-z0-9_-]|\\[_-]){2,40})")
_LINKED = re.compile(
    rf"\[(?:[^\[\]\n]|{re.escape(SOMEONE)}){{0,80}}\]\({re.escape(SOMEONE)}[^)\s]{{0,300}}\)"
)
_OPENING = re.compile(
    r"(?:(?:https?://)?(?:\w{1,12}\.)?reddit\.com/(?:u|user|r)|(?<![A-Za-z0-9])\\?/?[ur]\\?|(?<![\w/])/user)\Z",
    re.IGNORECASE,
)
_LONGEST_OPENING = 40
_IN_A_NAME = (string.ascii_letters + string.digits + "_-").encode()
_TO_WORDS = bytes(byte if byte in _IN_A_NAME else 32 for byte in bytes(range(256)).lower())


def readable(text: str) -> str:
    if "&" in text:
        text = _ENTITY.sub(lambda found: html.unescape(f"&{found[1]}"), text)
    return text.replace("\u200b", "").replace("\r\n", "\n").strip()


def without_mentions(text: str) -> tuple[str, list[str]]:
    """The text without u/names and links to profiles, and the names that those held."""
    kept, names, end = [], [], 0
    for found in _NAME.finditer(text):
        if opening := _OPENING.search(text, max(end, found.start() - _LONGEST_OPENING), found.start()):
            kept += [text[end : opening.start()], SOMEONE]
            names.append(found[1].replace("\\", ""))
            end = found.end()
    return (_LINKED.sub(SOMEONE, "".join(kept) + text[end:]) if names else text), names


def anonymize(texts: list[str], authors: Iterable[str], vocabulary: Container[bytes]) -> list[str]:
    """A thread's texts without mentions, and without the bare names of those who took part.

    A bare name that is one of the ordinary words in `vocabulary` is kept, unless it follows "@".
    """
    stripped = [without_mentions(text) for text in texts]
    texts = [text for text, _ in stripped]
    names = set(_words(" ".join([*authors, *(name for _, mentioned in stripped for name in mentioned)])))
    # Few threads use any, so the whole thread is first searched at once.
    used = names.intersection(_words(" ".join(texts)))
    return [_without_names(text, used, vocabulary) for text in texts] if used else texts


def ordinary_words(title: str) -> list[bytes]:
    """The words of a question's title that have only letters. Titles name subjects, and seldom users."""
    return [word for word in _words(without_mentions(title)[0]) if word.replace(b"-", b"").isalpha()]


def _without_names(text: str, names: set[bytes], vocabulary: Container[bytes]) -> str:
    from harness.matching import lexicon

    for found in sorted(names.intersection(_words(text))):
        name = found.decode()
        # Someone called "Napoleon" or "1914" must not cost a thread every use of that word.
        ordinary = name.isdigit() or name in lexicon.FUNCTION_WORDS or found in vocabulary
        spelt = r"\\?".join(map(re.escape, name))
        pattern = rf"(?<![A-Za-z0-9_-]){'@' if ordinary else '@?'}{spelt}(?![A-Za-z0-9_-])"
        text = re.sub(pattern, SOMEONE, text, flags=re.IGNORECASE)
    return text


def _words(text: str) -> list[bytes]:
    """In lower case, and without the backslashes by which Markdown escapes an underscore."""
    return text.encode().translate(_TO_WORDS, b"\\").split()
