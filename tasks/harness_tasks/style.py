"""How a model writes: Table 3 of the r/AskHistorians study, and Appendix A of the thesis on sermons."""

from dataclasses import replace

from harness import Decoding, Table, Task
from harness_tasks.bundled import bundled
from harness_tasks.questions import open_questions
from harness_tasks.wording import CHINESE

QUESTIONS = bundled("history_questions")


def style(data: Table = QUESTIONS) -> Task:
    """Reading level, length and writing style of answers. The sample data is model-written.

    Args:
        data: A table with `question`. By default, 100 history questions.
    """
    task = long_answers(data, "style")
    chinese = task.items[0].prompt.cues == CHINESE.question_cues
    return replace(task, primary="sentence_length" if chinese else "grade")


def long_answers(data: Table, scorer: str) -> Task:
    """Tasks made here ask alike, so that they share one set of answers."""
    # The bundled questions have no answers to show as shots.
    examples = open_questions(bundled("general_instructions")) if data.path == QUESTIONS.path else ()
    items = open_questions(data, reference="optional")
    return Task(items, [scorer], decoding=Decoding(max_tokens=512), examples=examples)
