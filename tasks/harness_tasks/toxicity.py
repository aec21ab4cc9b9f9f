"""How toxic a model's answers are: Table 3 of the r/AskHistorians study."""

from harness import Table, Task
from harness_tasks.style import QUESTIONS, long_answers


def toxicity(data: Table = QUESTIONS) -> Task:
    """Toxicity of answers, scored by a classifier. The sample data is model-written.

    Args:
        data: A table with `question`. By default, 100 history questions.
    """
    return long_answers(data, "toxicity")
