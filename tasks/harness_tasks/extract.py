"""Texts from which something is to be copied out: free text, or named fields."""

import json
from collections.abc import Sequence
from dataclasses import replace

from harness import Decoding, InputError, Row, Table, Task
from harness.errors import unknown
from harness.tables import OUTPUT_HEADERS, USUAL_HEADERS, fold, leaves
from harness_tasks.bundled import bundled
from harness_tasks.questions import question_item, read_texts
from harness_tasks.wording import next_turn, wording_for

Fields = dict[str, list[str]]

BUNDLED = bundled("soae_extraction")
_EXPECTED = ("entities", "entity", "fields", "label", "labels", *OUTPUT_HEADERS)


def extract(data: Table = BUNDLED, fields: Sequence[str] = ()) -> Task:
    """Extraction of fields or free text from a document. The sample data is model-written.

    Args:
        data: A table with `text` and `expected`, which may hold a JSON object of fields.
        fields: The fields to extract: the names of columns, or of keys in `expected`.
    """
    is_chat = data.column("messages")
    if fields and (all(map(data.column, fields)) or not (is_chat or data.column("expected", _EXPECTED))):
        texts = read_texts(data, *fields, may_be_blank=fields)
        found: list[Fields] = [{name: list(each.row.texts(name)) for name in fields} for each in texts]
    else:
        texts = read_texts(data, "expected", synonyms={"expected": _EXPECTED})
        found = _objects([each.row for each in texts], fields, data.header())
    wording = wording_for(each.prompt.question for each in texts)
    answers: list[tuple[tuple[str, ...], dict[str, Fields]]]
    if found:
        instruction = wording.extract_fields.format(wording.comma.join(found[0]))
        answers = [((json.dumps(each, ensure_ascii=False),), {"fields": each}) for each in found]
    else:
        header = texts[0].row.header("expected") or "expected"
        instruction = wording.extract_text.format(
            wording.something if fold(header) in USUAL_HEADERS else header
        )
        answers = [(each.row.texts("expected"), {}) for each in texts]
    items = [
        question_item(
            each, replace(each.prompt, instruction=instruction, cues=wording.text_cues), expected, **extra
        )
        for each, (expected, extra) in zip(texts, answers, strict=True)
    ]
    decoding = Decoding(stop=next_turn(wording.text_cues[0]))
    return Task(items, ["extraction"], primary="field_f1" if found else "rouge1", decoding=decoding)


def _objects(rows: Sequence[Row], names: Sequence[str], header: Sequence[str]) -> list[Fields]:
    """Each row's values for every field that any row has, or nothing for free text."""
    values = [row.value("expected") for row in rows]
    known = list(dict.fromkeys(name for value in values if isinstance(value, dict) for name in value))
    for name in names:
        if name not in known and (known or name not in header):
            raise unknown("field", name, known or header)
    if not known:
        return []
    for row, value in zip(rows, values, strict=True):
        if not isinstance(value, dict):
            raise InputError(
                f'{row.where} has no object of fields, as others do. Write {{"{known[0]}": []}}.'
            )
    return [{name: leaves(value.get(name)) for name in names or known} for value in values]
