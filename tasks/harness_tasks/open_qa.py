"""Questions with answers in free text."""

from harness import Decoding, Table, Task
from harness_tasks.bundled import bundled
from harness_tasks.questions import open_questions
from harness_tasks.wording import next_turn

BUNDLED = bundled("sermon_questions")


def open_qa(data: Table = BUNDLED) -> Task:
    """Ask an open question, and set the answer against a reference by meaning, BLEU and ROUGE. The 60
    bundled questions on sermons are model-written.
    """
    items = open_questions(data)
    return Task(items, ["similarity", "overlap"], decoding=Decoding(stop=next_turn(items[0].prompt.cues[0])))
