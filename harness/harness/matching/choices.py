"""Which of a closed set of labels, or of lettered choices, a reply gives as its answer."""

import re
from collections.abc import Sequence
from functools import lru_cache
from string import ascii_uppercase as LETTERS
from typing import NamedTuple

from rapidfuzz.distance import OSA

from harness.matching import lexicon
from harness.matching.extractor import answer_spans, conclusion, is_cut_off
from harness.matching.negation import denied
from harness.text import plain, simplified

_EDGE = "(?:(?<![0-9a-zа-яα-ω])|(?![0-9a-zа-яα-ω]))"  # Of a word, in a script with spaces.
# "A" and "I" are words too. A small letter counts where it opens the text or follows "option".
_LETTER = re.compile(
    r"""(?x) (?<![A-Za-z0-9-]) (?<!\w') (?<!itamin\ ) (?<![Tt]ype\ ) (?<!itis\ )
      (?![AI]\ (?!(?:is|or|and|because|since|as|seems|fits)\b|would\ be)(?:[a-z]|\d+-|[A-Z]{2}))
      [A-Z] (?![A-Za-z0-9+\#]|['-]\w|\.[A-Za-z]\.)
    | (?:^|(?<=^\W)|(?<=^\W\W)|(?<=ption\ )|(?<=\s\()) [a-z] (?=[).:*]|\W*$|\ is\ ) (?!\.\w\W)"""
)
_LINK = re.compile(r"(?i)(?:[\s*_\"'()\[\],;/、&]|\b(?:or|and|maybe)\b|或者?|[和与及])*")
_PAUSE = re.compile(r"[*_\"']*(?:\s*$|\s*[-.,:;!()\]、\n]| (?:it|I|he|she|they|there|because|the|we|you)\b)")
_AFFIRMED = re.compile(
    r"(?i)[*_\"')\s]*(?:(?:is|are|seems) (?:the )?(?:only )?(?:correct|right|answer|most \w+|\w+est)\b"
    r"|[-:(]+ ?[*_]*(?:yes|correct|true)\b|[✓✔✅]|选?项?是?正确)"
)
_COPULA = re.compile(
    r"(?i)(?:\b(?:is|(?<!would )be|as|about|case of|prefer|choose|leaves)|'s|[是为]|属于)"
    r"(?: (?:\w+ly|overall|therefore|thus|option|an?))?[\s*_\"(]*$"
)
_GOES_THROUGH_ALL = re.compile(r"\W*A[.):、][^\n]*(?:\n+[^\w\n]*|\s\(?)B[.):、]")
_SHORTEST_MISSPELT, _MOST_MENTIONS, _NEAR = 6, 200, 80


class _Named(NamedTuple):
    start: int
    end: int
    number: int


def labels_named(reply: str, labels: Sequence[str]) -> list[int]:
    """The positions of the labels that a reply gives as its answer. One is an answer; more are guesses."""
    return _read(reply, tuple(labels), "", several=False)


def choices_named(reply: str, choices: Sequence[str], *, several: bool = False) -> list[int]:
    """The same for choices shown under letters: by letter, or else by text. `several` may be right."""
    return _read(reply, tuple(choices), LETTERS[: len(choices)], several)


def _read(reply: str, names: tuple[str, ...], letters: str, several: bool) -> list[int]:
    for span in answer_spans(reply):
        text = re.sub(r"\\text\w*\{([^{}]*)\}", r"\1", simplified(plain(span)))
        bare = text.strip(" \n*_`\"'$.!")
        if bare in tuple(letters) or span in names:
            return [letters.index(bare) if bare in tuple(letters) else names.index(span)]
        if letters and bare not in names:  # Several letters may be run together: ACD.
            text = text.upper() if re.fullmatch(r"[a-z](?:\W+[a-z])+", bare) else text
            run = rf"\A\W*(?!\w*(\w)\w*\1)[{letters}]{{2,}}(?=\W*$|[.,!\n])"
            text = re.sub(run, lambda found: ",".join(found[0]), text)
        if found := _decided(text, _mentions(text, names, letters), several) or _misspelt(bare, names):
            return found
    return []


def _mentions(text: str, names: tuple[str, ...], letters: str) -> list[_Named]:
    """The letters in a text, each with the choice's text that follows it, or else the choices' texts."""
    pattern, order = _pattern(names)
    texts = [_Named(*each.span(), order[(each.lastindex or 1) - 1]) for each in pattern.finditer(text)]
    texts, found = texts[:_MOST_MENTIONS], []
    for each in list(_LETTER.finditer(text))[:_MOST_MENTIONS]:
        # The C of "vitamin C" is no choice's letter.
        inside = any(x.start <= each.start() < x.end and x.end - x.start > 1 for x in texts)
        if (number := letters.find(each[0].upper())) >= 0 and not inside:
            ends = (x.end for x in texts if x.number == number and 0 <= x.start - each.end() <= 4)
            found.append(_Named(each.start(), next(ends, each.end()), number))
    return found or texts


def _decided(text: str, found: list[_Named], several: bool) -> list[int]:
    """Of the choices that a text mentions, those that it commits to."""
    before = {each: text[max(each.start - _NEAR, 0) : each.start] for each in found}
    words = {word for each in found for word in re.findall(r"\w+", text[each.start : each.end].lower())}
    # A negation reaches along a list: "I can rule out A and B".
    lead = {each: re.sub(r"(?<=\b[A-Z]) and $", " or ", before[each]) for each in found}
    kept = [each for each in found if not denied(lead[each], text[each.end : each.end + _NEAR], words)]
    runs: list[list[_Named]] = []  # Choices that are listed together: "A, B or C".
    for each in kept:
        link = runs and _LINK.fullmatch(text, runs[-1][-1].end, each.start)
        linked = link and (re.search(r"[^\s;]", link[0]) or not re.match(r" ?[^\W\d]", text[each.end :]))
        runs[len(runs) - bool(linked) :] = [[*runs[-1], each] if linked else [each]]
    closing = len(text) - len(conclusion(text))
    whole = [run for run in runs if _PAUSE.match(text, run[-1].end)]
    stated = [x for x in whole if _COPULA.search(before[x[0]]) or x[0].start - closing in range(5)]
    opening = [run for run in whole[:1] if not re.search(r"\w", text[: run[0].start])]
    signs = (
        [run for run in runs if _AFFIRMED.match(text, run[-1].end)],
        [run for run in opening if not _GOES_THROUGH_ALL.match(text) and (run[1:] or not several)],
        [run for run in stated if run[0].start >= closing],
        [run for run in runs if before[run[0]].endswith("**")],
        [] if several or is_cut_off(text) else stated,
        [] if is_cut_off(text) else runs,
    )
    return sorted({each.number for run in next(filter(None, signs), []) for each in run})


@lru_cache(maxsize=256)
def _pattern(names: tuple[str, ...]) -> tuple[re.Pattern[str], list[int]]:
    """Finds any of the names, the longest first, and says which name each of its groups holds."""
    order = sorted(range(len(names)), key=lambda number: -len(names[number]))
    groups = []
    for name in (simplified(plain(names[number])).strip().rstrip(".! ") for number in order):
        body = r"[\s_-]*".join(map(re.escape, re.split(r"(?<=\w)[\s_-]+(?=\w)", name))) or "(?!)"
        before, after = r"(?<![-.])" if name[:1].isdigit() else "", "s?" if len(name) > 3 else ""
        # A small word is a label only where it stands alone, unlike in "no doubt".
        if name.lower() in {*lexicon.FUNCTION_WORDS, *lexicon.YES, *lexicon.NO, "a"} - {"true", "false"}:
            before, after = r"(?<![\w'])", rf"(?={_PAUSE.pattern}| (?:or|and)\b)(?!-\w)"
        groups.append(f"{before}({body}){after}")
    return re.compile(rf"(?i){_EDGE}(?:{'|'.join(groups)}){_EDGE}(?![+#]|(?<=\d)[.,]\d)"), order


def _misspelt(said: str, names: tuple[str, ...]) -> list[int]:
    """A long label with a letter dropped, doubled or moved. A changed letter may make another word."""
    said = said.lower() if len(said) >= _SHORTEST_MISSPELT and said.isalpha() else "?"
    near = {n: x for n, x in enumerate(map(str.lower, names)) if OSA.distance(said, x) == 1}
    return [n for n, x in near.items() if x[:1] == said[0] and (len(said) != len(x) or set(said) == set(x))]
