"""The scorers that ask a grader model: correctness, faithfulness and rubric."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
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
from harness.grading.entailment import can_review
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

_FILE_NAME = re.compile(r"[^\n]*\.(?:txt|md)|\S+\.[a-z]{3,5}", re.IGNORECASE)
# A Markdown heading, or a list item's mark.
_NO_CRITERION = re.compile(r"^(?:#+ .*|(?:[-*•]|\d+[.)])\s+)")

_Grades = dict[str, ClaimGrade]
_GradeAll = Callable[[Sequence[ClaimCheck], Ask], list[ClaimGrade | Failure]]


def correctness(grader: str | None = None, review: bool = True, sparse: bool = False) -> Scorer:
    """How much of the reference the answer states, from 0 to 1. A contradiction scores near 0.

    Args:
        grader: The model that grades, in place of the small local NLI model.
        review: Let the grader decide the short answers that the rules are unsure of.
        sparse: Allow a sample in which no row has a reference.
    """
    model, metrics = grader_for(grader), [Metric("correctness", pass_mark=PASS_MARK)]

    def for_items(items: Sequence[Item]) -> Scorer:
        if not sparse and not any(item.expected or item.expected_calls for item in items):
            raise InputError(
                "The scorer correctness needs expected answers, and the data has none. "
                "Add an `expected` column, or use the scorer rubric or faithfulness."
            )
        models = models_for(model, map(_prose_references, items))
        return Scorer(metrics, score, models=models, identity=review_identity(model, review))

    def score(answers: Sequence[Answer], ask: Ask) -> list[Score | Failure]:
        return marked(*grade_correctness(answers, _prose_references, model, ask, review=review), metrics)

    return Scorer(metrics, score, for_items=for_items)


def _prose_references(item: Item) -> list[str]:
    return list(filter(matching.is_prose, item.expected))


def models_for(grader: Grader, prose: Iterable[Sequence[str]]) -> dict[str, str]:
    """The models to check before a run. For short references, an entailment model is fetched only if used."""
    texts = list(chain.from_iterable(prose))
    return grader.models(texts) if texts or isinstance(grader, ChatGrader) else {}


def review_identity(grader: Grader, review: bool) -> dict[str, Any]:
    """Names an entailment model that reviews short answers, since `models_for` may not."""
    return {**VERSIONS, "review": review and (isinstance(grader, ChatGrader) or grader.spec or "default")}


def grade_correctness(
    answers: Sequence[Answer],
    prose_of: Callable[[Item], Sequence[str]],
    grader: Grader,
    ask: Ask,
    cloze: bool = False,
    review: bool = True,
    partial_credit: bool = True,
) -> tuple[list[Score | Failure], str]:
    """Each answer's "correctness" by its best reference, and why the grader is unreliable if it is.

    The rules decide the references that are not prose. The grader reviews what they are unsure of.
    """
    candidates: list[list[Score | Failure]] = [[] for _ in answers]
    prose: list[tuple[int, str]] = []
    unsure: list[tuple[int, Score, list[ClaimCheck]]] = []
    chat = isinstance(grader, ChatGrader)
    for number, answer in enumerate(answers):
        sentences = () if answer.item.expected_calls else prose_of(answer.item)
        short = [text for text in answer.expected if text not in sentences]
        verdict = _by_rules(answer, short, cloze)
        if verdict:
            partial = partial_credit and verdict.unsure and not verdict.correct
            value = _partial_credit(answer, short) if partial else int(verdict.correct)
            by_rules = Score({"correctness": value}, verdict.reason)
            if review and verdict.unsure and (doubts := _reviews(answer, short, chat, cloze)):
                unsure.append((number, by_rules, doubts))
            else:
                candidates[number].append(by_rules)
        if not (verdict and verdict.correct):
            prose += ((number, text) for text in sentences)

    checks = [_checks(answers[number], split_claims(text)) for number, text in prose]
    for (number, _), grades in zip(prose, _grade_groups(grader.grade_claims, checks, ask), strict=True):
        candidates[number].insert(0, grades if isinstance(grades, Failure) else _correctness_of(grades))
    checks = [doubts for *_, doubts in unsure]
    reviews = _grade_groups(grader.grade_short_answers, checks, ask) if unsure else []
    for (number, by_rules, _), grades in zip(unsure, reviews, strict=True):
        candidates[number].append(
            grades if isinstance(grades, Failure) else _review_of(grades, by_rules, chat)
        )
    # An entailment model only overrules the rules where it is confident, so its reviews need no controls.
    texts = [text for _, text in prose] + [check.claim for group in checks if chat for check in group]
    return list(map(_best, candidates)), why_unreliable(grader, texts, ask)


def _reviews(answer: Answer, references: Sequence[str], chat: bool, cloze: bool) -> list[ClaimCheck]:
    """What to ask the grader about a short answer. It is nothing where the rules' guess is the better one."""
    if not chat and (cloze or len(words(answer.text)) <= FRAGMENT_WORDS):
        return []
    finals = list(map(matching.final_answer, references))
    if chat:
        return _checks(answer, [" OR ".join(finals)])
    checks = filter(can_review, _checks(answer, finals))
    # Trivia may have dozens of alternatives, and each costs a pass of the model.
    return sorted(checks, key=lambda check: -coverage(check.claim, check.text))[:2]


def _best(scores: Sequence[Score | Failure]) -> Score | Failure:
    """A failure on one reference hides what might have been the best, so the item fails."""
    if len(scores) == 1:
        return scores[0]
    return max(
        scores,
        key=lambda each: 2 if isinstance(each, Failure) else each.values["correctness"],
        default=Score({}),
    )


def _correctness_of(grades: _Grades) -> Score:
    contradiction = max(
        (each.contradiction for each in grades.values() if each.verdict == "contradicted"), default=0
    )
    value = fmean(each.support for each in grades.values()) * (1 - contradiction)
    return Score({"correctness": value}, _tally(grades, "claims"), details={"claims": _listed(grades)})


def _review_of(grades: _Grades, by_rules: Score, chat: bool) -> Score:
    verdicts = {grade.verdict for grade in grades.values()}
    if not (right := "supported" in verdicts) and not chat and "missing" in verdicts:
        return by_rules
    reason = f"the rules were unsure, and the grader {'accepts' if right else 'rejects'} it"
    return Score({"correctness": int(right)}, reason)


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
    """The share of an answer's claims that its passages support: finds hallucination in RAG.

    Args:
        grader: The model that grades, in place of the small local NLI model.
    """
    model, metrics = grader_for(grader), [Metric("faithfulness", pass_mark=0.9)]

    def score(answers: Sequence[Answer], ask: Ask) -> list[Score | Failure]:
        passages = [_passages(answer.item) for answer in answers]
        if not any(passages):
            raise InputError(
                "The scorer faithfulness needs passages, and no answer has any. Add --rag CORPUS or a "
                "`context` column, or have your function return the passages that it retrieved."
            )
        checks = [
            [
                ClaimCheck(text, claim, answer.item.prompt.question, is_reply=False)
                for claim in _asserted(answer)
                if text
            ]
            for answer, text in zip(answers, passages, strict=True)
        ]
        scores = [
            grades if isinstance(grades, Failure) else _faithfulness_of(grades, bool(text))
            for grades, text in zip(_grade_groups(model.grade_claims, checks, ask), passages, strict=True)
        ]
        return marked(scores, why_unreliable(model, filter(None, passages), ask), metrics)

    def for_items(items: Sequence[Item]) -> Scorer:
        models = model.models(item.prompt.question for item in items)
        return Scorer(metrics, score, models=models, identity=VERSIONS, needs_passages=True)

    return Scorer(metrics, score, for_items=for_items, needs_passages=True)


def _passages(item: Item) -> str:
    texts = (*(passage.text for passage in item.prompt.passages), item.prompt.context)
    return "\n\n".join(text for text in texts if text.strip())


def _asserted(answer: Answer) -> list[str]:
    """A bare "Lima" or "Yes" asserts something only together with its question."""
    claims = answer_claims(f"{answer.item.prompt.answer_start} {answer.text}" if answer.text.strip() else "")
    if len(claims) == 1 and len(words(claims[0])) <= FRAGMENT_WORDS:
        return [" ".join([*split_claims(answer.item.prompt.question)[-1:], *claims])]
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


def rubric(
    rubric: Any = None, grader: str | None = None, encoding: str | None = None, sparse: bool = False
) -> Scorer:
    """The share of a rubric's criteria that the answer meets.

    Args:
        rubric: Criteria for all rows, beside each row's own: one, a list, or a text file with one a line.
        grader: The model that grades, in place of the small local NLI model.
        encoding: The rubric file's encoding, if it is not Unicode.
        sparse: Allow a sample in which no row has criteria.
    """
    model, metrics = grader_for(grader), [Metric("rubric", pass_mark=1.0)]
    shared = _read_criteria(rubric, encoding)

    def criteria_of(item: Item) -> list[str]:
        return [*item.rubric, *shared]

    def score(answers: Sequence[Answer], ask: Ask) -> list[Score | Failure]:
        checks = [_checks(answer, criteria_of(answer.item)) for answer in answers]
        scores = [
            grades if isinstance(grades, Failure) else _rubric_of(grades)
            for grades in _grade_groups(model.grade_criteria, checks, ask)
        ]
        criteria = {check.claim for group in checks for check in group}
        if not isinstance(model, ChatGrader) and (count := sum(map(is_about_form, criteria))):
            unreliable = (
                f"An entailment model checks what an answer says, but {count} of the {len(criteria)} "
                "criteria concern tone, length, format or quality, so name a chat model with --grader."
            )
        else:
            unreliable = why_unreliable(model, criteria, ask)
        return marked(scores, unreliable, metrics)

    def for_items(items: Sequence[Item]) -> Scorer:
        if not sparse and not any(map(criteria_of, items)):
            raise InputError(
                "The scorer rubric has no criteria. Add a `rubric` column, or -T rubric=FILE with one a line."
            )
        models = model.models(chain.from_iterable(map(criteria_of, items)))
        return Scorer(metrics, score, models=models, identity={**VERSIONS, "rubric": shared})

    return Scorer(metrics, score, for_items=for_items)


def _read_criteria(given: Any, encoding: str | None) -> list[str]:
    """A list, or text or a text file with one criterion a line. A comma separates nothing."""
    if isinstance(given, Path) or (isinstance(given, str) and _FILE_NAME.fullmatch(given)):
        if Path(given).suffix.lower() not in (".txt", ".md", ".json"):
            raise InputError(
                f"The rubric {given} is no text file. Give a .txt file with one criterion a line."
            )
        given = read_text(Path(given).expanduser(), encoding=encoding)
    if isinstance(given, str):
        given = parsed if isinstance(parsed := literal(given), list | dict) else given.splitlines()
    if given is not None and not (isinstance(given, list | tuple) and all(isinstance(c, str) for c in given)):
        raise InputError(
            "The option rubric takes a criterion, a list of them, or a .txt file with one a line."
        )
    return [criterion for each in given or () if (criterion := _NO_CRITERION.sub("", each.strip()))]


def _rubric_of(grades: _Grades) -> Score:
    if not grades:
        return Score({})
    names = {"supported": "met", "missing": "unmet", "contradicted": "unmet"}
    value = fmean(each.verdict == "supported" for each in grades.values())
    return Score(
        {"rubric": value}, _tally(grades, "criteria", names), details={"criteria": _listed(grades, names)}
    )


def marked(
    scores: Iterable[Score | Failure], unreliable: str, metrics: Sequence[Metric]
) -> list[Score | Failure]:
    """The scores, saying why no verdict may rest on the first metric if there is a reason."""
    metrics = [replace(metrics[0], unreliable=unreliable), *metrics[1:]]
    return [
        replace(each, metrics=metrics) if unreliable and isinstance(each, Score) else each for each in scores
    ]


def _checks(answer: Answer, claims: Iterable[str]) -> list[ClaimCheck]:
    return [ClaimCheck(answer.text.strip(), claim, answer.item.prompt.question) for claim in claims]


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
