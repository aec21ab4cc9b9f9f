"""A table's choices and its answer keys, in the layouts that published datasets use."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from string import ascii_uppercase as LETTERS
from typing import Any, Literal

from harness import InputError, Row, Table
from harness.files import fingerprint
from harness.tables import Conversation, clean_text, fold, leaves, read_conversations, split_at_bars

Key = Literal["letter", "text", "index", "number"]
"""How a table names the right choice. An index counts from 0, and a number from 1."""

_EXAMPLES = {
    "letter": "its letter",
    "text": "its text",
    "index": "0 for the first",
    "number": "1 for the first",
}
_SYNONYMS = {
    "question": ["ctx", "goal", "sentence"],
    "choices": [
        *("endings", "candidates", "answer choices"),
        *("multiple choice targets", "target scores", "mc1 targets"),
    ],
    "expected": [
        *("answer key", "key", "label", "labels", "correct", "correct option", "correct choice", "cop"),
        *(
            "answer index",
            "answer idx",
            "answer number",
            "correct answer num",
            "correct index",
            "right answer",
        ),
        *("gold index", "gold label"),
    ],
}
_SCORE_FIELDS = ("labels", "scores", "score", "correct", "is_correct")
_IN_A_SERIES = re.compile(r"(\D*)([a-z]|\d\d?)")
_USUAL_SERIES = ("", "option", "opt", "op", "choice", "ending", "answer", "ans", "sol", "solution", "选项")
_DISTRACTOR_HEADER = re.compile(r"(?:distractor|(?:incorrect|wrong)answer)\d\d?")
# "A.D. 100", "A:B" and "(A) and (B)" carry no label.
_OWN_LABEL = re.compile(
    r"[(（]?([A-Za-z])(?:[)）：、]|:(?=\s)|[.．](?![A-Z]\.))\s*+(?!(?:and |or )?[(（][A-Z][)）])(.+)",
    re.DOTALL,
)
_LIKE_A_KEY = re.compile(r"\W*(?:[A-Za-z]|\d\d?|[A-H](?:\W*[A-H])+|(?i:option|choice)[ _]?\w)\W*")
_BETWEEN_KEYS = re.compile(r"(?:[\s,，、;；|/&]|\band\b|和)+")


@dataclass(frozen=True)
class Choices:
    """One row's choices."""

    texts: Sequence[str]
    labels: Sequence[str] = ()
    """The row's own names for them, such as ARC's 1 to 4."""
    right: Sequence[int] = ()
    """The positions of the right ones, where the choices themselves say so."""


@dataclass(frozen=True)
class ChoiceTable:
    conversations: Sequence[Conversation]
    choices: Sequence[Sequence[str]]
    rights: Sequence[Sequence[int]]
    lettered: bool
    """Whether the table has a column for each choice, or writes a letter before each."""


def has_choices(table: Table) -> bool:
    """Whether its headers say that it has choices."""
    usual = (run for prefix, run in _series(table) if prefix in _USUAL_SERIES)
    return bool(_listed_column(table) or _distractors(table) or table.column("A") or any(usual))


def check_no_choices_are_left_out(table: Table, conversations: Sequence[Conversation]) -> None:
    """Refuses questions whose answers, such as "B", point to choices that the prompt would not show."""
    sample = conversations[:200]
    keyed = [each for each in sample if each.expected and _LIKE_A_KEY.fullmatch(each.expected[0])]
    decided = table.template is not None or table.columns.get("choices") == ""
    if decided or 2 * len(keyed) <= len(sample) or not has_choices(table):
        return
    series = [header for _, run in _series(table) for header in run.values()]
    headers = [listed] if (listed := _listed_column(table)) else series

    def is_hidden(each: Conversation) -> bool:
        cells = [_by_field(each.row.value(header)) for header in headers]
        texts = leaves([cell.get("text", cell) if isinstance(cell, dict) else cell for cell in cells])
        prompt = each.prompt.context + each.prompt.question
        return each.expected[0] not in texts and not all(text in prompt for text in texts)

    if any(map(is_hidden, keyed)):
        raise InputError(
            f"{table.name} has answers such as {keyed[0].expected[0]!r} that name a choice, and this task "
            "would not show the choices. Use --task multiple_choice, or leave them out with "
            f"{table.matcher.advice({'choices': ''})}."
        )


def read_choice_table(table: Table, key: Key | None, optional: Sequence[str] = ()) -> ChoiceTable:
    columns, labels = _choice_columns(table)
    listed = None if columns else _listed_column(table)
    distractors = [] if columns or listed else _distractors(table)
    if not (columns or listed or distractors):
        advice = table.matcher.advice
        raise InputError(
            f"{table.name} has no choices column (found: {', '.join(table.header())[:300]}). "
            f"Name a column of lists with {advice({'choices': 'HEADER'})}, or a column for each choice with "
            f"{advice({'A': 'HEADER', 'B': 'HEADER'})} and so on."
        )
    scored = listed is not None and _is_scored(table, listed)
    conversations = read_conversations(
        table,
        "question",
        *([] if scored else ["expected"]),
        *([*columns][:2] or distractors[:1] or ["choices"]),
        optional=[*columns, *distractors, *optional],
        synonyms=_SYNONYMS | columns,
    )
    rows = [each.row for each in conversations]
    if columns:
        found = [Choices([row.text(letter) for letter in columns], labels) for row in rows]
    else:
        found = [_shuffled(row, distractors) if distractors else _listed(row, scored) for row in rows]
    checked = [_checked(row, each) for row, each in zip(rows, found, strict=True)]
    bare = list(map(_without_own_labels, checked))
    lettered = bool(columns) or bare != checked
    if scored or distractors:
        rights = [_marked(row, each) for row, each in zip(rows, bare, strict=True)]
    elif not key and (named := _by_header(rows, bare, list(columns))):
        rights = named
    else:
        rights = read_keys(rows, bare, key, lettered, _other_key_advice(table))
    return ChoiceTable(conversations, [each.texts for each in bare], rights, lettered)


def _other_key_advice(table: Table) -> str:
    keys = set(map(fold, _SYNONYMS["expected"]))
    others = [
        table.matcher.advice({"expected": each}) for each in table.unused_columns() if fold(each) in keys
    ]
    return f", or use another column with {' or '.join(others)}" if others else ""


def _listed_column(table: Table) -> str | None:
    return table.column("choices", _SYNONYMS["choices"])


def _distractors(table: Table) -> list[str]:
    return [
        header for header, folded in table.matcher.candidates.items() if _DISTRACTOR_HEADER.fullmatch(folded)
    ]


def _series(table: Table) -> list[tuple[str, dict[str, str]]]:
    """Each run of headers such as "Option A", "opa" or "choice0": its prefix, and its headers by suffix."""
    by_prefix: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for header, folded in table.matcher.candidates.items():
        if match := _IN_A_SERIES.fullmatch(folded):
            by_prefix[match[1]][match[2]] = header
    return [
        (prefix, run)
        for prefix, headers in by_prefix.items()
        for suffixes in (LETTERS.lower(), map(str, count(0 if "0" in headers else 1)))
        if len(run := {suffix: headers[suffix] for suffix in takewhile(headers.__contains__, suffixes)}) > 1
    ]


def _choice_columns(table: Table) -> tuple[dict[str, list[str]], list[str]]:
    """The header of each letter's column, if not the letter itself, and the headers' numbers if from 0."""
    if table.columns.get("choices"):
        return {}, []
    if table.column("A"):
        return {letter: [] for letter in takewhile(table.column, LETTERS)}, []
    series = _series(table)
    if _listed_column(table):
        # Beside a list of choices, most series hold replies or worked solutions.
        runs = [run for prefix, run in series if prefix in ("option", "choice", "选项") and "a" in run]
    else:
        others = [] if _distractors(table) else [run for _, run in series]
        runs = [run for prefix, run in series if prefix in _USUAL_SERIES] or others
    if len(runs) > 1:
        options = (table.matcher.advice(dict(zip(LETTERS, run.values(), strict=False))) for run in runs)
        raise InputError(
            f"{table.name} has several series of choices. Choose one with {' or '.join(options)}."
        )
    run = runs[0] if runs else {}
    if len(run) > len(LETTERS):
        raise InputError(f"{table.name} has {len(run)} columns of choices. Give 2 to 26.")
    # Numbers from 1 in the headers say nothing of the key: COPA pairs choice1 and choice2 with 0 and 1.
    labels = list(run) if "0" in run else []
    return {letter: [header] for letter, header in zip(LETTERS, run.values(), strict=False)}, labels


def _is_scored(table: Table, header: str) -> bool:
    """Whether the choices carry their own scores. With a key beside it, {"A": 0, "B": 1} is two numbers."""
    first = next(filter(None, table.matcher.parsed_values(header)), None)
    if not _scores(first := _by_field(first)):
        return False
    by_text = not _texts_field(first) and any(len(name) > 2 for name in first)
    return by_text or not table.column("expected", _SYNONYMS["expected"])


def _by_field(value: Any) -> Any:
    """A list of objects as an object of lists."""
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        keys = dict.fromkeys(key for each in value for key in each)
        return {key: [each.get(key) for each in value] for key in keys}
    return value


def _listed(row: Row, scored: bool) -> Choices:
    """The choices in one cell: a list, an object by letter, parallel lists, or texts with scores."""
    value = _by_field(row.value("choices"))
    if isinstance(value, list):
        return Choices(list(map(clean_text, value)))
    if not isinstance(value, dict):
        return Choices(split_at_bars(row.text("choices")))
    field, scores = _texts_field(value), _scores(value) if scored else []
    best = [at for at, score in enumerate(scores) if score == max(scores) > min(scores)]
    if field:
        labels: list[Any] = next(
            (value[key] for key in ("label", "key") if isinstance(value.get(key), list)), []
        )
        return Choices(list(map(clean_text, value[field])), list(map(clean_text, labels)), best)
    if scores:
        return Choices(list(map(clean_text, value)), right=best)
    if any(isinstance(each, list | dict) for each in value.values()):
        raise InputError(
            f'{row.where} has choices with no text. Write ["...", "..."] or [{{"text": "..."}}].'
        )
    names = sorted(value, key=lambda name: (len(name), name) if name.isdecimal() else (0, name))
    return Choices([clean_text(value[name]) for name in names], names)


def _texts_field(value: dict[str, Any]) -> str | None:
    return next(
        (key for key in ("text", "choices", "value", "content") if isinstance(value.get(key), list)), None
    )


def _scores(value: Any) -> list[float]:
    """The score of each choice, as in BIG-bench's {"oak": 0, "copper": 1}. Empty for other layouts."""
    if not isinstance(value, dict):
        return []
    scores: Any = list(value.values())
    if _texts_field(value):
        scores = next((value[key] for key in _SCORE_FIELDS if key in value), None)
    fits = isinstance(scores, list) and all(
        isinstance(each, int | float) and 0 <= each <= 1 for each in scores
    )
    return list(scores) if fits and scores else []


def _shuffled(row: Row, distractors: Sequence[str]) -> Choices:
    """The right answer among its distractors, in an order that is fixed but gives nothing away."""
    right = row.text("expected")
    texts = [right, *filter(None, map(row.text, distractors))]
    texts.sort(key=lambda text: fingerprint([row.text("question"), text]))
    return Choices(texts, right=[texts.index(right)])


def _checked(row: Row, choices: Choices) -> Choices:
    texts = list(choices.texts)
    while texts and not texts[-1]:
        texts.pop()
    if not all(texts):
        raise InputError(f"{row.where} has nothing for choice {texts.index('') + 1}. Fill it in.")
    if not 2 <= len(texts) <= len(LETTERS):
        raise InputError(f"{row.where} has {len(texts)} choices. Give 2 to 26, as a list or split by |.")
    return Choices(texts, choices.labels[: len(texts)], choices.right)


def _without_own_labels(choices: Choices) -> Choices:
    """Takes "(A)", "B." and so on off the choices, if they all have one and in order."""
    if not _OWN_LABEL.match(choices.texts[0]):
        return choices
    matches = [match for text in choices.texts if (match := _OWN_LABEL.fullmatch(text))]
    labels, size = [match[1].upper() for match in matches], len(choices.texts)
    if labels != list(LETTERS[:size]):
        return choices
    return Choices([match[2] for match in matches], choices.labels or labels, choices.right)


def _marked(row: Row, choices: Choices) -> Sequence[int]:
    if not choices.right or max(choices.right) >= len(choices.texts):
        raise InputError(f"{row.where} scores none of its choices above the others. Give the right one a 1.")
    return choices.right


def read_keys(
    rows: Sequence[Row], choices: Sequence[Choices], key: Key | None, lettered: bool, or_else: str = ""
) -> list[Sequence[int]]:
    """The positions of each row's right choices. The whole table is read in one way, which must be clear."""
    pairs = list(zip(rows, choices, strict=True))
    if not key:
        for read in (_by_mask, _by_own_label):
            if read(*pairs[0]) and all(found := [read(row, each) for row, each in pairs]):
                return found
    kinds: Sequence[Key] = [key] if key else ["letter", "text", "index", "number"]
    readings: dict[Key, list[Sequence[int]]] = {}
    for kind in kinds:
        readings[kind] = [_positions(row, each.texts, kind) for row, each in pairs]
        if lettered and kind == "letter" and all(len(each) == 1 for each in readings[kind]):
            return readings[kind]
    fitting = {kind: found for kind, found in readings.items() if all(found)}
    if not fitting:
        kind, found = min(readings.items(), key=lambda reading: reading[1].count(()))
        row = rows[found.index(())]
        how = kind if kind in ("letter", "text") else f"{kind}, with {_EXAMPLES[kind]}"
        raise InputError(
            f"{row.where}: the answer {row.text('expected')[:60]!r} names none of its choices. "
            f"Name one by {how}{or_else}."
        )
    first, *others = fitting.values()
    if any(other != first for other in others):
        advice = " or ".join(f"-T key={kind} ({_EXAMPLES[kind]})" for kind in fitting)
        raise InputError(f"{rows[0].where}: the answers can be read in several ways. Add {advice}.")
    return first


def _by_header(
    rows: Sequence[Row], choices: Sequence[Choices], letters: Sequence[str]
) -> list[Sequence[int]]:
    """Keys such as "choice_b", which name the right choice's column. Empty unless every key does."""
    headers = [fold(rows[0].header(letter) or "") for letter in letters]
    found: list[Sequence[int]] = []
    for row, each in zip(rows, choices, strict=True):
        name = fold(row.text("expected"))
        if len(name) < 3 or name not in headers[: len(each.texts)]:
            return []
        found.append([headers.index(name)])
    return found


def _by_mask(row: Row, choices: Choices) -> Sequence[int]:
    """A key such as [0, 1, 0, 0]."""
    value = row.value("expected")
    is_mask = (
        isinstance(value, list) and len(value) == len(choices.texts) and all(each in (0, 1) for each in value)
    )
    return [at for at, each in enumerate(value) if each] if is_mask else ()


def _by_own_label(row: Row, choices: Choices) -> Sequence[int]:
    names = _names(row)
    return sorted(set(map(choices.labels.index, names))) if set(names) <= set(choices.labels) else ()


def _names(row: Row) -> list[str]:
    """The letters or numbers in a key such as ["A", "C"], "A, C" or "(B)"."""
    value = row.value("expected")
    parts = map(clean_text, value) if isinstance(value, list) else _BETWEEN_KEYS.split(row.text("expected"))
    return [name for part in parts if (name := part.strip("().（）"))]


def _positions(row: Row, texts: Sequence[str], kind: Key) -> Sequence[int]:
    """Empty where the key can't be read that way."""
    if kind == "text":
        value = row.value("expected")
        answers = (
            list(map(clean_text, value)) if isinstance(value, list) else split_at_bars(row.text("expected"))
        )
        whole = _text_position(row.text("expected"), texts)
        found = [whole] if whole is not None else [_text_position(each, texts) for each in answers]
    elif kind == "letter":
        places = {letter: at for at, letter in enumerate(LETTERS[: len(texts)])}
        # "ACD" is three letters, but "bad" is a word.
        letters = [each for name in _names(row) for each in (name if name.isupper() else [name.upper()])]
        found = [places.get(each) for each in letters] if len(set(letters)) == len(letters) else []
    else:
        places = {str(at + (kind == "number")): at for at in range(len(texts))}
        found = [places.get(name.removesuffix(".0").lstrip("0") or "0") for name in _names(row)]
    return () if None in found else tuple(sorted({at for at in found if at is not None}))


def _text_position(answer: str, texts: Sequence[str]) -> int | None:
    """The choice with this text, as written or in another case, perhaps after its letter."""
    folded = [text.casefold() for text in texts]
    if answer in texts:
        return texts.index(answer)
    if answer.casefold() in folded:
        return folded.index(answer.casefold())
    match = _OWN_LABEL.fullmatch(answer)
    at = LETTERS.find(match[1].upper()) if match else -1
    return at if match and 0 <= at < len(texts) and folded[at] == match[2].casefold() else None
