"""The scorers that ask a grader model: correctness, faithfulness and rubric."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from harness import matching
from harness.errors import InputError
from harness.grading import GRADING_VERSION, grader_for
from harness.grading.chat import ChatGrader
from harness.grading.claims import (
    FRAGMENT_WORDS,
    MISSING,
    ClaimCheck,
    ClaimGrade,
    Grader,
    answer_claims,
    split_claims,
)
from harness.grading.controls import why_unreliable
from harness.grading.criteria import is_about_form
from harness.grading.evidence import coverage
from harness.metrics import Metric
from harness.options import literal
from harness.requests import Failure
from harness.scorers.abstention import abstains
from harness.scorers.structured import tool_call_mistake
from harness.scoring import Answer, Ask, Score, Scorer
from harness.tables import read_text
from harness.tasks import Item
from harness.text import words

PASS_MARK = 0.5
VERSIONS = {"rules": matching.RULES_VERSION, "grading": GRADING_VERSION}

_Grades = dict[str, ClaimGrade]
_GradeAll = Callable[[Sequence[ClaimCheck], Ask], list[ClaimGrade | Failure]]


def correctness(grader: str | None = None) -> Scorer:
    """How much of the reference the answer states, from 0 to 1. Contradicting any of it scores near 0."""
    model, metrics = grader_for(grader), [Metric("correctness", pass_mark=PASS_MARK)]

    def for_items(items: Sequence[Item]) -> Scorer:
        if not any(item.expected or item.expected_calls for item in items):
            raise InputError(
                "The scorer correctness needs expected answers, and the data has none. "
                "Add an `expected` column, or use the scorer rubric or faithfulness."
            )
        prose = [text for item in items for text in item.expected if matching.is_prose(text)]

        def score(answers: Sequence[Answer], ask: Ask) -> list[Score | Failure]:
            scores = grade_correctness(answers, _prose_references, model, ask)
            return marked(scores, metrics, why_unreliable(model, prose, ask))

        models = {model.spec: model.kind} if prose or isinstance(model, ChatGrader) else {}
        return Scorer(metrics, score, models=models, identity=VERSIONS)

    return on_its_items(metrics, for_items)


def _prose_references(item: Item) -> list[str]:
    return list(filter(matching.is_prose, item.expected))


def grade_correctness(
    answers: Sequence[Answer],
    prose_of: Callable[[Item], Sequence[str]],
    grader: Grader,
    ask: Ask,
    cloze: bool = False,
) -> list[Score | Failure]:
    """Each answer's "correctness" by its best reference. The rules decide those that are not prose."""
    prose = [prose_of(answer.item) for answer in answers]
    short = [
        [text for text in each.expected if text not in texts]
        for each, texts in zip(answers, prose, strict=True)
    ]
    by_rules = _grade_short(answers, short, grader, ask, cloze)
    # A reference that the rules accept leaves nothing for the grader to improve on.
    pending = [
        (number, text)
        for number, (found, texts) in enumerate(zip(by_rules, prose, strict=True))
        if not answers[number].item.expected_calls
        and not (isinstance(found, Score) and found.values.get("correctness") == 1)
        for text in texts
    ]
    checks = [_checks(answers[number], answers[number].text, split_claims(text)) for number, text in pending]
    candidates: list[list[Score | Failure]] = [[] for _ in answers]
    for (number, _), grades in zip(pending, _grade_groups(grader.grade_claims, checks, ask), strict=True):
        candidates[number].append(grades if isinstance(grades, Failure) else _correctness_of(grades))
    return [_best([*graded, found]) for graded, found in zip(candidates, by_rules, strict=True)]


def _best(scores: Sequence[Score | Failure]) -> Score | Failure:
    """A failure on one reference hides what might have been the best, so the item fails."""
    return max(
        scores, key=lambda each: 2 if isinstance(each, Failure) else each.values.get("correctness", -1)
    )


def _correctness_of(grades: _Grades) -> Score:
    contradiction = max(
        (each.contradiction for each in grades.values() if each.verdict == "contradicted"), default=0
    )
    value = fmean(each.support for each in grades.values()) * (1 - contradiction)
    return Score({"correctness": value}, _tally(grades, "claims"), details={"claims": _listed(grades)})


def _grade_short(
    answers: Sequence[Answer], references: Sequence[Sequence[str]], grader: Grader, ask: Ask, cloze: bool
) -> list[Score | Failure]:
    """A chat model reviews the verdicts that the rules are unsure of."""
    verdicts = [_by_rules(answer, texts, cloze) for answer, texts in zip(answers, references, strict=True)]
    scores: list[Score | Failure] = [
        Score({"correctness": int(each.correct)}, each.reason) if each else Score({}) for each in verdicts
    ]
    unsure = [number for number, each in enumerate(verdicts) if each and each.unsure]
    if not isinstance(grader, ChatGrader):
        for number in unsure:
            if (verdict := verdicts[number]) and not verdict.correct:
                scores[number] = Score(
                    {"correctness": _partial_credit(answers[number], references[number])}, verdict.reason
                )
    else:
        checks = [
            _checks(answers[n], answers[n].text, [" OR ".join(map(matching.final_answer, references[n]))])
            for n in unsure
        ]
        for number, grades in zip(
            unsure, _grade_groups(grader.grade_short_answers, checks, ask), strict=True
        ):
            if isinstance(grades, Failure):
                scores[number] = grades
            else:
                right = all(grade.verdict == "supported" for grade in grades.values())
                reason = f"the rules were unsure, and the grader {'accepts' if right else 'rejects'} it"
                scores[number] = Score({"correctness": int(right)}, reason)
    return scores


def _partial_credit(answer: Answer, references: Sequence[str]) -> float:
    """For the share of a short reference's words that the answer has, as with half a list. It can't pass."""
    finals = map(matching.final_answer, references)
    return 0.9 * PASS_MARK * max(coverage(each, answer.text, answer.item.prompt.question) for each in finals)


def _by_rules(answer: Answer, references: Sequence[str], cloze: bool) -> matching.Verdict | None:
    item = answer.item
    if item.expected_calls:
        mistake = tool_call_mistake(answer)
        return matching.Verdict(not mistake, mistake or "makes the expected tool calls")
    if item.unanswerable:
        right = abstains(answer.text)
        return matching.Verdict(
            right, f"{'says' if right else 'does not say'} that the question has no answer"
        )
    if not references:
        return None
    prompt = item.prompt
    return matching.match(
        answer.text, references, question=prompt.question, answer_start=prompt.answer_start, cloze=cloze
    )


def faithfulness(grader: str | None = None) -> Scorer:
    """The share of an answer's claims that its passages support. It needs no reference."""
    model, metrics = grader_for(grader), [Metric("faithfulness", pass_mark=0.95)]

    def score(answers: Sequence[Answer], ask: Ask) -> list[Score | Failure]:
        passages = [_passages(answer.item) for answer in answers]
        if not any(passages):
            raise InputError(
                "The scorer faithfulness needs passages, and no answer has any. Add --rag CORPUS or a "
                "`context` column, or have your function return the passages that it retrieved."
            )
        checks = [
            _checks(answer, text, _asserted(answer) if text else (), is_reply=False)
            for answer, text in zip(answers, passages, strict=True)
        ]
        scores = [
            grades if isinstance(grades, Failure) else _faithfulness_of(grades, bool(text))
            for grades, text in zip(_grade_groups(model.grade_claims, checks, ask), passages, strict=True)
        ]
        return marked(scores, metrics, why_unreliable(model, filter(None, passages), ask))

    return Scorer(metrics, score, models={model.spec: model.kind}, identity=VERSIONS, needs_passages=True)


def _passages(item: Item) -> str:
    texts = (*(passage.text for passage in item.prompt.passages), item.prompt.context)
    return "\n\n".join(text for text in texts if text.strip())


def _asserted(answer: Answer) -> list[str]:
    """A bare "Lima" or "Yes" asserts something only together with its question."""
    claims = answer_claims(f"{answer.item.prompt.answer_start} {answer.text}" if answer.text.strip() else "")
    if len(claims) == 1 and len(words(claims[0])) <= FRAGMENT_WORDS:
        return [f"{answer.item.prompt.question} {claims[0]}"]
    return claims


def _faithfulness_of(grades: _Grades, has_passages: bool) -> Score:
    if not grades:
        return Score({}, "the answer makes no claim to check" if has_passages else "the item has no passages")
    value = fmean(each.support for each in grades.values())
    names = {"missing": "unsupported"}
    return Score(
        {"faithfulness": value},
        _tally(grades, "of the answer's claims", names),
        details={"answer_claims": _listed(grades, names)},
    )


def rubric(rubric: Any = None, grader: str | None = None, encoding: str | None = None) -> Scorer:
    """The share of criteria that the answer meets: its row's own, and the `rubric` for all rows."""
    model, metrics = grader_for(grader), [Metric("rubric", pass_mark=1.0)]
    shared = _read_criteria(rubric, encoding)

    def criteria_of(item: Item) -> list[str]:
        return [*item.rubric, *shared]

    def for_items(items: Sequence[Item]) -> Scorer:
        criteria = {criterion for item in items for criterion in criteria_of(item)}
        if not criteria:
            raise InputError(
                "The scorer rubric has no criteria. Add a `rubric` column, or -T rubric=FILE with one a line."
            )

        def score(answers: Sequence[Answer], ask: Ask) -> list[Score | Failure]:
            checks = [_checks(answer, answer.text, criteria_of(answer.item)) for answer in answers]
            scores = [
                grades if isinstance(grades, Failure) else _rubric_of(grades)
                for grades in _grade_groups(model.grade_criteria, checks, ask)
            ]
            if not isinstance(model, ChatGrader) and (count := sum(map(is_about_form, criteria))):
                return marked(
                    scores,
                    metrics,
                    (
                        f"An entailment model checks what an answer says, but {count} of the "
                        f"{len(criteria)} criteria "
                        "concern tone, length, format or quality, so name a chat model with --grader."
                    ),
                )
            return marked(scores, metrics, why_unreliable(model, criteria, ask))

        return Scorer(
            metrics, score, models={model.spec: model.kind}, identity={**VERSIONS, "rubric": shared}
        )

    return on_its_items(metrics, for_items)


def _read_criteria(given: Any, encoding: str | None) -> list[str]:
    """A list, or text or a text file with one criterion a line. A comma separates nothing."""
    if isinstance(given, Path) or (isinstance(given, str) and given.lower().endswith((".txt", ".md"))):
        given = read_text(Path(given).expanduser(), encoding=encoding)
    if isinstance(given, str):
        given = listed if isinstance(listed := literal(given), list) else given.splitlines()
    if given is not None and not (isinstance(given, list | tuple) and all(isinstance(c, str) for c in given)):
        raise InputError(
            "The option rubric takes a criterion, a list of them, or a .txt file with one a line."
        )
    return [
        criterion for each in given or () if (criterion := each.strip().removeprefix("- ").removeprefix("* "))
    ]


def _rubric_of(grades: _Grades) -> Score:
    if not grades:
        return Score({})
    names = {"supported": "met", "missing": "unmet", "contradicted": "unmet"}
    value = fmean(each.verdict == "supported" for each in grades.values())
    return Score(
        {"rubric": value}, _tally(grades, "criteria", names), details={"criteria": _listed(grades, names)}
    )


def on_its_items(metrics: Sequence[Metric], for_items: Callable[[Sequence[Item]], Scorer]) -> Scorer:
    """A scorer that depends on the data. Called directly, it takes the answers' own items for the data."""

    def score(answers: Sequence[Answer], ask: Ask) -> Iterable[Score | Failure]:
        return for_items([answer.item for answer in answers]).score(answers, ask)

    return Scorer(metrics, score, for_items=for_items)


def marked(
    scores: Iterable[Score | Failure], metrics: Sequence[Metric], unreliable: str
) -> list[Score | Failure]:
    """The scores, saying why no verdict may rest on the first metric if there is a reason."""
    metrics = [replace(metrics[0], unreliable=unreliable), *metrics[1:]]
    return [
        replace(each, metrics=metrics) if unreliable and isinstance(each, Score) else each for each in scores
    ]


def _checks(answer: Answer, text: str, claims: Iterable[str], is_reply: bool = True) -> list[ClaimCheck]:
    return [ClaimCheck(text.strip(), claim, answer.item.prompt.question, is_reply) for claim in claims]


def _grade_groups(
    grade: _GradeAll, groups: Sequence[Sequence[ClaimCheck]], ask: Ask
) -> list[_Grades | Failure]:
    """Each group's grades by claim, from one batch. An empty text supports nothing and meets no criterion."""
    checks = list(dict.fromkeys(check for group in groups for check in group if check.text))
    found = dict(zip(checks, grade(checks, ask), strict=True))

    def collect(group: Sequence[ClaimCheck]) -> _Grades | Failure:
        grades = {}
        for check in group:
            if isinstance(result := found.get(check, MISSING), Failure):
                return result
            grades[check.claim] = result
        return grades

    return list(map(collect, groups))


def _listed(grades: _Grades, names: Mapping[str, str] = {}) -> list[dict[str, str]]:
    return [
        {"text": claim, "verdict": names.get(grade.verdict, grade.verdict)}
        | ({"reason": grade.reason} if grade.reason else {})
        for claim, grade in grades.items()
    ]


def _tally(grades: _Grades, noun: str, names: Mapping[str, str] = {}) -> str:
    """Such as "2 of 3 claims supported, 1 contradicted"."""
    counts = Counter(names.get(grade.verdict, grade.verdict) for grade in grades.values())
    good = names.get("supported", "supported")
    first = f"{counts.pop(good, 0)} of {len(grades)} {noun} {good}"
    return ", ".join([first, *(f"{count} {name}" for name, count in sorted(counts.items()))])
