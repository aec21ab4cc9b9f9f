"""Which of a closed set of labels, or of lettered choices, a reply names."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from string import ascii_uppercase as LETTERS

from rapidfuzz.distance import DamerauLevenshtein

from harness.matching.reading.folding import fold, simplified
from harness.text import spaced

_VERDICT = re.compile(
    r"(?:answer|label|class|category|choice|option|sentiment|classification)\W{0,4}"
    r"(?:is\b|would be\b|should be\b|[:=])"
    r"|(?:答案|标签|类别|分类|选项|结果|结论)\W{0,4}(?:应该|应)?[是为:：]",
    re.IGNORECASE,
)
_VERDICT_END = re.compile(r'[.!?](?=\s)|[。！？\n]|",\s*"\w+"\s*:|\b(?:because|since)\b|因为')
_CLAUSE_END = re.compile(r"[,;:.!?](?!\d)|[，；：。！？\n]|\bbut\b|而是|但", re.IGNORECASE)
# In folded, spaced text, directly before a name.
_DENIAL = re.compile(
    r"(?:\b(?:not|non|never|neither|nor|isn t|rather than|instead of)(?: (?:a|an|the|very|really|about))*"
    r"|(?:不|非)(?: (?:是|属 于|算|太|够|选|涉 及))?) $"
)
_WIDE_LETTERS = {0xFF21 + number: letter for number, letter in enumerate(LETTERS)}
_LETTER_RUN = re.compile(
    r"(?<![A-Za-z0-9'’-])[A-Z](?![A-Za-z0-9'’-])"
    r"(?:[\s*)）]{0,3}(?:[,/、，&]|or|and|或者?|和|与)[\s*(（]{0,3}[A-Z](?![A-Za-z]))*"
)
# "A" and "I" are words too, and then another word follows.
_WORD_NOT_LETTER = re.compile(r"[AI] (?!(?:is|or|and|because|since|as|seems)\b)[a-z]")
_SHORTEST_MISSPELT = 6

_Reader = Callable[[str], list[int]]


def labels_named(reply: str, labels: Sequence[str]) -> list[int]:
    """The positions of the labels that a reply gives as its answer. One is an answer; more are guesses."""
    keys = _keys(tuple(labels))
    return _named(reply, partial(_whole, labels, keys), partial(_mentioned, labels, keys))


def choices_named(reply: str, choices: Sequence[str]) -> list[int]:
    """The same for choices that were shown under letters: by its letter, or else by its text."""
    letters, keys = LETTERS[: len(choices)], [_key(choice) for choice in choices]

    def whole(text: str) -> list[int]:
        bare = text.strip(" \t\r\n*_`\"'“”()（）[]{}.。:：").upper()
        return [letters.index(bare)] if len(bare) == 1 and bare in letters else _whole(choices, keys, text)

    def mentioned(text: str) -> list[int]:
        return _letters_in(text, letters, choices) or _mentioned(choices, keys, text)

    return _named(reply.translate(_WIDE_LETTERS), whole, mentioned)


def _named(reply: str, whole: _Reader, mentioned: _Reader) -> list[int]:
    """A first line that is just a name, else what follows the last "the answer is", else any mention."""
    lines = reply.strip().splitlines() or [""]
    if first := whole(lines[0]):
        return sorted({*first, *(number for line in lines[1:] for number in whole(line))})
    for verdict in list(_VERDICT.finditer(reply))[-1:]:
        said = _VERDICT_END.split(reply[verdict.end() :].lstrip(" \t\n*:："), maxsplit=1)[0]
        if named := whole(said) or mentioned(said):
            return named
    return mentioned(reply.strip())


def _whole(names: Sequence[str], keys: Sequence[str], text: str) -> list[int]:
    """The name that a text is: as written, in any form, or with one slip in a long word."""
    if (bare := text.strip().rstrip(".。")) in names:
        return [names.index(bare)]
    if not (said := _key(text).strip()):
        return []
    return [number for number, key in enumerate(keys) if key.strip() == said] or [
        number
        for number, key in enumerate(keys)
        if said.isalpha()
        and len(said) >= _SHORTEST_MISSPELT
        and said[0] == key[1]
        and DamerauLevenshtein.distance(said, key.strip(), score_cutoff=1) == 1
    ]


def _mentioned(names: Sequence[str], keys: Sequence[str], text: str) -> list[int]:
    """A name inside a longer one does not count, nor one that is denied."""
    rest = "|".join(map(_key, _CLAUSE_END.split(text)))
    named = []
    for number in sorted(range(len(keys)), key=lambda each: -len(keys[each])):
        if not keys[number].strip() or keys.count(keys[number]) > 1:
            # Such names as "+", or "C" beside "C++", differ only as they are written.
            if re.search(rf"(?<![A-Za-z0-9+#-]){re.escape(names[number])}(?![A-Za-z0-9+#-])", text):
                named.append(number)
            continue
        pattern = re.compile(f"(?<= ){'[ |]+'.join(map(re.escape, keys[number].split()))}(?= )")
        starts = (found.start() for found in pattern.finditer(rest))
        if any(not _DENIAL.search(rest, max(0, start - 40), start) for start in starts):
            named.append(number)
        rest = pattern.sub("|", rest)
    return sorted(named)


def _letters_in(text: str, letters: str, choices: Sequence[str]) -> list[int]:
    for choice in choices:
        # The C of "vitamin C" is no answer's letter.
        if len(choice) > 1 and _LETTER_RUN.search(choice):
            text = re.sub(re.escape(choice), "_", text, flags=re.IGNORECASE)
    runs = [
        run
        for run in _LETTER_RUN.finditer(text)
        if run[0][0] in letters
        and not _WORD_NOT_LETTER.match(text, run.start())
        and not _DENIAL.search(_key(_CLAUSE_END.split(text[max(0, run.start() - 30) : run.start()])[-1]))
    ]
    # A reply that opens with "B." has answered, unless it is copying out the list.
    listed = re.findall(rf"(?:^|\s)\(?[{letters}][.)．、）] ?\w", text)
    if runs and len(listed) == 1 and not fold(text[: runs[0].start()]):
        runs = runs[:1]
    return sorted({letters.index(each) for run in runs for each in run[0] if each in letters})


def _key(text: str) -> str:
    return f" {simplified(fold(spaced(text)))} "


@cache
def _keys(names: tuple[str, ...]) -> list[str]:
    return [_key(name) for name in names]
