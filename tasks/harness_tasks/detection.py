"""Which general task suits a table, judged by its columns and its references."""

from harness import InputError, Table
from harness.tables import OUTPUT_HEADERS, clean_text
from harness.text import words
from harness_tasks.choices import has_choices
from harness_tasks.questions import read_questions

_LONGEST_SHORT_ANSWER = 6
"""In words."""


def task_for(table: Table) -> str:
    """The name of the task. Raises an InputError that asks for --task where the columns don't tell."""
    if has_choices(table):
        return "multiple_choice"
    asks = any(map(table.column, ("question", "messages", "turns")))
    answers = table.column("expected", OUTPUT_HEADERS)
    start = table.column("answer_start")
    # SQuAD's column of that name holds an offset.
    if start and answers and not all(clean_text(each).isdecimal() for each in table.matcher.values(start)):
        return "askhist_cloze"
    text = table.column("text")
    label = table.column("label", ["sentiment", "intent"])
    if (text or asks) and label and not answers and not table.column("messages"):
        return "classify"
    if asks:
        references = [each.expected[0] for each in read_questions(table, "optional") if each.expected]
        short = sum(len(words(each)) <= _LONGEST_SHORT_ANSWER for each in references)
        return "short_qa" if 2 * short > len(references) else "open_qa"
    if text and not answers and not table.column("entities", ["entity", "fields"]):
        return "perplexity"
    if text and (not answers or isinstance(next(table.matcher.parsed_values(answers)), dict)):
        return "extract"
    raise InputError(
        f"The columns of {table.name} ({', '.join(table.header())[:200]}) don't tell which task suits it. "
        "Name one with --task, such as short_qa, open_qa, classify or extract."
    )
