"""Which of a closed set of labels, or of lettered choices, a reply names."""

import re
from collections.abc import Sequence
from string import ascii_uppercase as LETTERS

from harness.matching import fold
from harness.scorers.words import spaced

_VERDICT = (
    r"(?:answer|label|class|category|choice|option|sentiment|classification)\W{0,4}"
    r"(?:is\b|would be\b|should be\b|[:=])|(?:答案|标签|类别|分类|选项|结果|结论)\W{0,4}(?:应该|应)?[是为:：]"
)
_VERDICTS = re.compile(_VERDICT, re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?](?=\s)|[。！？\n]")
_CLAUSE_END = re.compile(r"[,;:.!?](?!\d)|[，；：。！？\n]|\bbut\b|而是|但", re.IGNORECASE)
# In folded, spaced text, directly before a label.
_DENIAL = re.compile(
    r"(?:\b(?:not|non|never|neither|nor|isn t|rather than|instead of)(?: (?:a|an|the|very|really|about))*"
    r"|(?:不|非|无 关)(?: (?:是|属 于|算|太|够|应 归 为|涉 及))?) $"
)
_WIDE_LETTERS = {0xFF21 + number: letter for number, letter in enumerate(LETTERS)}
_LETTER = r"(?<![A-Za-z0-9'’-])([A-Z])(?![A-Za-z0-9'’-])"
_LETTER_RUN = re.compile(
    rf"{_LETTER}((?:[\s*)）]{{0,3}}(?:[,/、，&]|or|and|或者?|和|与)[\s*(（]{{0,3}}[A-Z]\b)*)"
)
# "A" and "I" are words too, and then another word follows.
_WORD_NOT_LETTER = re.compile(r"[AI] (?!(?:is|or|and|because|since|as|seems)\b)[a-z]")


def labels_named(reply: str, labels: Sequence[str]) -> list[int]:
    """The positions of the labels that a reply gives as its answer. One is an answer; more are guesses."""
    if exact := [n for n, label in enumerate(labels) if label == reply.strip().rstrip(".。")]:
        return exact
    keys = [_key(label) for label in labels]
    if whole := [n for n, key in enumerate(keys) if key == _key(reply) and key.strip()]:
        return whole
    for part in _likeliest_parts(reply):
        if named := _mentions(part, labels, keys):
            return named
    return []


def choices_named(reply: str, choices: Sequence[str]) -> list[int]:
    """The same for choices that were shown under letters: by its letter, or else by its text."""
    reply, letters = reply.translate(_WIDE_LETTERS), LETTERS[: len(choices)]
    for part in _likeliest_parts(reply):
        bare = part.strip(" \t\n*_`\"'“”()（）[]{}.。:：")
        if len(bare) == 1 and bare.upper() in letters:
            return [letters.index(bare.upper())]
        if copied := [n for n, choice in enumerate(choices) if _key(choice) == _key(part) != "  "]:
            return labels_named(part, choices) if copied[1:] else copied
        runs = [
            found
            for found in _LETTER_RUN.finditer(part)
            if found[1] in letters
            and not _WORD_NOT_LETTER.match(part, found.start())
            and not _DENIAL.search(_key(part[max(0, found.start() - 30) : found.start()]))
        ]
        # "B. Vitamin C" opens with its letter, and goes on to copy the choice.
        if runs and not fold(part[: runs[0].start()]) and not _lists_choices(part, letters):
            runs = runs[:1]
        found = {
            letters.index(each) for run in runs for each in re.findall("[A-Z]", run[0]) if each in letters
        }
        if named := sorted(found) or labels_named(part, choices):
            return named
    return []


def _likeliest_parts(reply: str) -> list[str]:
    """What follows the last "the answer is", to the end of its sentence, and then the whole reply."""
    parts = []
    if verdicts := list(_VERDICTS.finditer(reply)):
        after = reply[verdicts[-1].end() :].lstrip(" \t\n*:：")
        parts.append(_SENTENCE_END.split(after, maxsplit=1)[0])
    return [*parts, reply.strip()]


def _lists_choices(text: str, letters: str) -> bool:
    return len(re.findall(rf"(?:^|\s)\(?[{letters}][.)．、]", text)) > 1


def _mentions(text: str, labels: Sequence[str], keys: Sequence[str]) -> list[int]:
    """A label inside a longer one does not count, nor one that is denied."""
    rest = "|".join(map(_key, _CLAUSE_END.split(text)))
    named = []
    for number in sorted(range(len(keys)), key=lambda n: -len(keys[n])):
        key = keys[number].strip()
        if not key or any(keys[other] == keys[number] for other in range(len(keys)) if other != number):
            # Such labels as "+", or "C" beside "C++", differ only as they are written.
            if re.search(rf"(?<![\w+#-]){re.escape(labels[number])}(?![\w+#-])", text):
                named.append(number)
            continue
        pattern = re.compile(f"(?<= ){'[ |]+'.join(map(re.escape, key.split()))}(?= )")
        if any(not _DENIAL.search(rest, max(0, m.start() - 40), m.start()) for m in pattern.finditer(rest)):
            named.append(number)
        rest = pattern.sub("|", rest)
    return sorted(named)


def _key(text: str) -> str:
    return f" {fold(spaced(text))} "
