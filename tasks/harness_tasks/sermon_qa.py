"""The open questions of the thesis on sermons."""

from harness import preset
from harness_tasks.bundled import bundled

sermon_qa = preset(
    "open_qa",
    "Open questions on a preacher's sermons, general and source-specific, by similarity to a standard "
    "answer, with correctness beside it. The 60 bundled questions and their 12 sermons are model-written.",
    data=bundled("sermon_questions"),
    only_scorers=["similarity", "correctness"],
)
