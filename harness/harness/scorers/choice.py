"""Whether the model picks the right choice: by likelihood, or else by the letter that it writes."""

from collections.abc import Sequence
from string import ascii_uppercase as LETTERS

from harness.metrics import Metric
from harness.requests import Output, likeliest
from harness.scorers.naming import choices_named
from harness.scoring import Answer, Score, Scorer


def choice(macro: bool = False) -> Scorer:
    """Accuracy on choices. With `macro`, also the unweighted mean of each group's accuracy."""
    metrics = [Metric("accuracy"), Metric("accuracy_norm")]
    if macro:
        metrics.append(Metric("macro_accuracy", of="accuracy", over_groups=True))
    return Scorer.each(_score, *metrics, reads="choice")


def _score(answer: Answer) -> Score:
    item, output = answer.item, answer.output
    choices, right = item.choices, item.right
    picked = likeliest(output.logprobs) or choices_named(output.text, choices)
    if len(picked) != 1:
        reason = (
            f"names several choices: {', '.join(LETTERS[n] for n in picked)}" if picked else "names no choice"
        )
        return Score({"accuracy": 0}, reason, no_answer=True)
    shown = [LETTERS[n] if item.lettered else choices[n] for n in (picked[0], right[0])]
    values = {"accuracy": picked[0] in right}
    if output.lengths and not item.lettered:
        values["accuracy_norm"] = _likeliest_by_character(output, choices) in right
    reason = f'picks "{shown[0]}"' + ("" if values["accuracy"] else f', not "{shown[1]}"')
    return Score(values, reason, details={"output": shown[0]})


def _likeliest_by_character(output: Output, choices: Sequence[str]) -> int:
    pairs = zip(output.logprobs, choices, strict=True)
    return likeliest([None if logprob is None else logprob / len(text) for logprob, text in pairs])[0]
