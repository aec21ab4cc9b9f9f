"""The open questions of the thesis on sermons."""

from harness import preset
from harness_tasks.bundled import bundled

sermon_qa = preset(
    "open_qa",
    "Questions on sermons, by embedding similarity and correctness. The sample data is model-written.",
    data=bundled("sermon_questions"),
    only_scorers=["similarity", "correctness"],
)
