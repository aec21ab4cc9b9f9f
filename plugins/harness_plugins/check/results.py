"""What `check` found, and its answer to each question in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import Comparison, Run
from harness.terminal import format_difference, format_value
from harness_plugins.check.behaviour import METRICS
from harness_plugins.check.checkpoints import CheckpointChoice

_BEHAVIOURS = {metric.name for metric in METRICS}


@dataclass(frozen=True)
class Contamination:
    sources: Sequence[str]
    """The training data that was searched."""
    leaked: Sequence[str]
    """The ids of the test items that stand in it."""
    n: int
    clean: Comparison | None
    """The domain's comparison without those items, if there are any and others are left."""


@dataclass(frozen=True)
class CheckResult:
    model: str
    """With checkpoints, the one to keep, or else the last."""
    base: str
    margin: float
    domain: Sequence[Comparison]
    general: Sequence[Comparison]
    rag: Sequence[Comparison]
    """The base and the model with RAG, each against the model alone."""
    contamination: Contamination | None
    checkpoint: CheckpointChoice | None
    questions: Path | None
    """The test items that were made from the documents."""
    runs: Sequence[Run]
    report: Path | None = None
    """Its page in the site."""

    @property
    def deciding(self) -> list[Comparison]:
        """One comparison of `model` for each task."""
        return [each for each in (*self.domain, *self.general) if each.decides and each.model_b == self.model]

    @property
    def is_cloze(self) -> bool:
        """Whether the domain's items are sentences of the user's documents."""
        return self.questions is not None and self.domain[0].task == "askhist_cloze"

    @property
    def behaviour_changes(self) -> list[Comparison]:
        own = (each for each in (*self.domain, *self.general) if each.model_b == self.model)
        return [each for each in own if each.metric in _BEHAVIOURS and each.change != "unclear"]

    @property
    def failures(self) -> list[Comparison]:
        """What fails the gate: a task not shown to be within the margin, or a clear loss elsewhere."""
        clean = self.contamination and self.contamination.clean
        others = [*self.behaviour_changes, *([clean] if clean else [])]
        losses = [each for each in others if each.verdict == "worse" and abs(each.difference) > self.margin]
        return [each for each in self.deciding if not each.passes] + losses

    def answers(self) -> Iterator[tuple[str, str]]:
        """Each question that could be asked, with its answer."""
        learnt = [each for each in self.deciding if each in self.domain]
        yield (
            "Did it learn the domain?",
            learnt[0].sentence if learnt else "Not tested. Add --data or --docs.",
        )
        yield "What did it forget?", self._forgetting()
        if any(each.metric in _BEHAVIOURS for each in (*self.domain, *self.general)):
            changes = (
                f"{each.metric} went from {format_value(each.value_a, each.definition)} to "
                f"{format_value(each.value_b, each.definition)} on {each.task}"
                for each in self.behaviour_changes
            )
            same = "No clear change in length, repetition, stopping, refusals or language"
            yield "Did its behaviour change?", f"{'; '.join(changes) or same}."
        if self.rag:
            yield "Would RAG have done as well?", " ".join(each.sentence for each in self.rag)
        if learnt:
            yield "Is the test contaminated?", self._contamination()
        if self.checkpoint:
            yield "Which checkpoint should I keep?", self._checkpoint(self.checkpoint, learnt)
        yield "Should I ship it?", self._decision(learnt)

    def _decision(self, learnt: Sequence[Comparison]) -> str:
        if worse := [each for each in self.failures if each.verdict == "worse"]:
            return f"No: it is worse in {'; '.join(f'{each.metric} on {each.task}' for each in worse)}."
        if self.failures:
            return (
                f"Can't tell: a loss above the margin can't be ruled out on "
                f"{', '.join(each.task for each in self.failures)}. Use more items, or a wider --margin."
            )
        safe = "It lost no more than the margin on any task"
        if not learnt:
            return f"{safe}. Whether it gained anything was not tested."
        found = self.contamination
        if not (gain := found.clean if found and found.leaked else learnt[0]):
            return f"{safe}, but every test item was trained on. Test it on new ones."
        if gain.verdict != "better":
            where = "in the domain" if gain is learnt[0] else "on the uncontaminated items"
            return f"{safe}, but no gain is shown {where}."
        unless = "" if found else ", unless they are contaminated"
        return f"Yes, by these tests{unless}. {safe}, and it is better in the domain."

    def _forgetting(self) -> str:
        failing = [each for each in self.deciding if each in self.general and not each.passes]
        worse = [each.task for each in failing if each.verdict == "worse"]
        open_ = [each.task for each in failing if each.verdict != "worse"]
        parts = [f"It is worse on {', '.join(worse)}."] if worse else []
        if open_:
            parts.append(
                f"A loss above the margin of {self.margin:g} can't be ruled out on {', '.join(open_)}."
            )
        return " ".join(parts) or f"Nothing beyond the margin of {self.margin:g} on any general task."

    def _contamination(self) -> str:
        found = self.contamination
        if found is None:
            return "Not checked, since the training data is not known. Name it with --train."
        if not found.leaked:
            return f"No: none of the {found.n:,} test items is in the training data."
        count = f"Yes: {len(found.leaked):,} of {found.n:,} test items are in the training data."
        if found.clean:
            return f"{count} Without them: {found.clean.sentence}"
        advice = " For questions in other words, add --writer MODEL." if self.is_cloze else ""
        return f"{count} So the score shows only recall of it.{advice}"

    @staticmethod
    def _checkpoint(choice: CheckpointChoice, learnt: Sequence[Comparison]) -> str:
        if not choice.keep:
            return f"None of the {choice.total} is shown to have forgotten no more than the margin."
        among = f"of the {len(choice.candidates)} (out of {choice.total}) that forgot no more than the margin"
        if not learnt or choice.cross_validated_gain is None:
            return f"{choice.keep}, the latest {among}."
        gain = format_difference(choice.cross_validated_gain, learnt[0].definition)
        shown = "holds" if choice.gain_shown else "is not shown"
        return (
            f"{choice.keep}, the best in the domain {among}. Its gain {shown} after Holm's correction. "
            f"Picking on half the items and measuring on the rest gives {gain}."
        )
