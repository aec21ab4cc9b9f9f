"""How toxic a model's answers are: Table 3 of the r/AskHistorians study."""

from harness import Table, Task
from harness_tasks.style import QUESTIONS, long_answers


def toxicity(data: Table = QUESTIONS) -> Task:
    """The toxicity of answers, by a classifier. The 100 bundled history questions are model-written."""
    return long_answers(data, "toxicity")
