"""Whether the model picks the right choice: by likelihood, or else by the letter that it writes."""

import re
from collections.abc import Sequence
from string import ascii_uppercase as LETTERS

from harness.matching import RULES_VERSION
from harness.matching.choices import choices_named
from harness.metrics import Metric
from harness.requests import Output, likeliest
from harness.scoring import Answer, Score, Scorer


def choice(macro: bool = False, several: bool = False) -> Scorer:
    """Accuracy on multiple-choice questions.

    Args:
        macro: Also give the unweighted mean of the groups' accuracies.
        several: A reply is right only if it names all the right choices and no other.
    """
    metrics = [Metric("accuracy"), Metric("accuracy_norm")]
    if macro:
        metrics.append(Metric("macro_accuracy", of="accuracy", over_groups=True))
    identity = {"rules": RULES_VERSION, "macro": macro, "several": several}
    return Scorer.each(_score_set if several else _score, *metrics, reads="choice", identity=identity)


def _picked(output: Output, choices: Sequence[str]) -> list[int]:
    """Top log-probabilities are those of a reply's first token, so they count only if that is its answer."""
    if output.method != "top_logprobs":
        return likeliest(output.logprobs) or choices_named(output.text, choices)
    written = choices_named(output.text, choices)
    opening = re.findall(r"\w+", output.text)[:1]
    return (opening == [LETTERS[n] for n in written] and likeliest(output.logprobs)) or written


def _score_set(answer: Answer) -> Score:
    picked = choices_named(answer.text, answer.item.choices, several=True)
    if not picked:
        return Score({"accuracy": 0}, "names no choice", no_answer=True)
    said, wanted = (", ".join(LETTERS[n] for n in sorted(each)) for each in (picked, answer.item.right))
    reason = f'picks "{said}"' + ("" if said == wanted else f', not "{wanted}"')
    return Score({"accuracy": said == wanted}, reason, details={"output": said})


def _score(answer: Answer) -> Score:
    item, output = answer.item, answer.output
    choices, right = item.choices, item.right
    picked = _picked(output, choices)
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
