"""The default grader: an entailment (NLI) model, with word overlap and the rules for numbers and names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from heapq import nsmallest
from typing import ClassVar

from harness.errors import InputError
from harness.grading.claims import CONTRADICTED, FRAGMENT_WORDS, MISSING, SUPPORTED, ClaimCheck, ClaimGrade
from harness.grading.conflicts import conflict, unstated
from harness.grading.criteria import as_claim
from harness.grading.evidence import SearchableText, coverage, terms
from harness.matching.extractor import since_correction
from harness.matching.tokens import Kind, tokenize
from harness.requests import Classify, Failure, Result
from harness.scoring import Ask
from harness.text import is_in_latin_script, language_probabilities, words

ENGLISH_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
MULTILINGUAL_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
DEFAULT_MODELS = (ENGLISH_MODEL, MULTILINGUAL_MODEL)

# A probability this high counts as full support.
_CERTAIN = 0.97
# The probability that overrules the rules' best guess on a short answer.
_CONFIDENT = 0.9
# Word overlap starts to count as support where the evidence has this share of the claim's words.
_LEAST_OVERLAP = 0.55
_SHORT_TEXT_WORDS = 70
# Short or technical English gets a low probability too, but a sentence in another language gets next to none.
_LEAST_ENGLISH = 0.03
_SAMPLE_TEXTS = 20


@dataclass
class _Pending:
    """One claim against one text, while the model is shown more and more of the text."""

    check: ClaimCheck
    rounds: list[list[str]] = field(default_factory=list)
    """The premises still to try. A later round is read only if the claim is not yet supported."""
    evidence: str = ""
    altered: bool = False
    """The evidence is the claim itself with a word replaced."""
    absent: Sequence[str] = ()
    """The claim's numbers that the text nowhere has."""
    entailment: float = 0.0
    contradiction: float | None = None
    """By the first premise, which is the one nearest to the claim."""
    settled: ClaimGrade | Failure | None = None

    def needs_more(self) -> bool:
        unread = self.contradiction is None
        return bool(self.rounds) and self.settled is None and (unread or self._by_model().support < 0.5)

    def grade(self) -> ClaimGrade | Failure:
        if self.settled is not None:
            return self.settled
        grade = self._by_model()
        if self.absent and grade.verdict != "contradicted":
            return replace(grade, support=0.45 * grade.support, reason=f"lacks {', '.join(self.absent)}")
        return grade

    def _by_model(self) -> ClaimGrade:
        claim, support, contradiction = self.check.claim, self.entailment, self.contradiction or 0.0
        if self.altered:
            # What stands in a word's place and does not mean the same is a changed fact.
            contradiction = 1 - support
        else:
            # The model misses support that is spread over sentences, where the shared words show it.
            overlap = coverage(claim, self.evidence, self.check.question)
            by_words = 0.9 * max(overlap - _LEAST_OVERLAP, 0) / (1 - _LEAST_OVERLAP) * (1 - contradiction)
            support += (1 - support) * by_words
            contradiction *= _trust(claim, self.evidence)
        return ClaimGrade(min(support / _CERTAIN, 1.0), contradiction)


@dataclass(frozen=True)
class EntailmentGrader:
    spec: str | None = None
    """Without one, English goes to the English model, which misses fewer changed facts."""
    kind: ClassVar[str] = "classify"

    def models(self, texts: Iterable[str]) -> dict[str, str]:
        return {self.spec or _default_model(" ".join(nsmallest(_SAMPLE_TEXTS, texts))): self.kind}

    def grade_claims(self, checks: Sequence[ClaimCheck], ask: Ask) -> list[ClaimGrade | Failure]:
        """What follows a reply's "Wait, that is wrong" outranks the rest, where it bears on a claim."""
        corrections = {
            check: replace(check, text=text)
            for check in checks
            if check.is_reply and (text := since_correction(check.text)) != check.text.strip()
        }
        every = list(dict.fromkeys([*checks, *corrections.values()]))
        grades = dict(zip(every, self._grade_as_written(every, ask), strict=True))
        for check, corrected in corrections.items():
            if isinstance(grade := grades[corrected], Failure) or grade.verdict != "missing":
                grades[check] = grade
        return [grades[check] for check in checks]

    def _grade_as_written(self, checks: Sequence[ClaimCheck], ask: Ask) -> list[ClaimGrade | Failure]:
        texts = {text: SearchableText(text) for text in {check.text for check in checks}}
        claims = [_plan(check, texts[check.text]) for check in checks]
        while unsettled := [each for each in claims if each.needs_more()]:
            pairs = [(each, premise) for each in unsettled for premise in each.rounds.pop(0)]
            asked = [(each.check, premise, each.check.claim) for each, premise in pairs]
            for (pending, _), found in zip(pairs, self._classify(asked, ask), strict=True):
                if isinstance(found, Failure):
                    pending.settled = found
                    continue
                pending.entailment = max(pending.entailment, found.support)
                if pending.contradiction is None:
                    pending.contradiction = found.contradiction
        return [each.grade() for each in claims]

    def grade_criteria(self, checks: Sequence[ClaimCheck], ask: Ask) -> list[ClaimGrade | Failure]:
        claims = [as_claim(check.claim) for check in checks]
        restated = [ClaimCheck(check.text, claim) for check, (claim, _) in zip(checks, claims, strict=True)]
        return [
            grade if wanted or isinstance(grade, Failure) else ClaimGrade(1 - grade.support)
            for grade, (_, wanted) in zip(self.grade_claims(restated, ask), claims, strict=True)
        ]

    def grade_short_answers(self, checks: Sequence[ClaimCheck], ask: Ask) -> list[ClaimGrade | Failure]:
        asked = [(x, f"{x.question} {x.text}", f"{x.question} {x.claim}") for x in checks]
        try:
            grades = self._classify(asked, ask)
        except InputError as error:
            raise InputError(f"{error} To score short answers by rules alone, add -T review=false.") from None
        return [x if isinstance(x, Failure) else _if_confident(x) for x in grades]

    def grade_controls(self, checks: Sequence[ClaimCheck], ask: Ask) -> list[ClaimGrade | Failure]:
        grades = self._classify([(check, check.text, check.claim) for check in checks], ask)
        return [
            CONTRADICTED if conflict(check.claim, check.text) else grade
            for check, grade in zip(checks, grades, strict=True)
        ]

    def _classify(self, asked: Sequence[tuple[ClaimCheck, str, str]], ask: Ask) -> list[ClaimGrade | Failure]:
        """Each check's premise and hypothesis, read by the model for its language."""
        specs = [self.spec or _model_for(check) for check, *_ in asked]
        requests: dict[str, list[Classify]] = {}
        for spec, (_, premise, hypothesis) in zip(specs, asked, strict=True):
            requests.setdefault(spec, []).append(Classify("", premise, hypothesis))
        results = {spec: iter(ask(spec, each)) for spec, each in requests.items()}
        return [_read(spec, next(results[spec])) for spec in specs]


def _model_for(check: ClaimCheck) -> str:
    models = {_default_model(text, check.question) for text in (check.claim, check.text)}
    return ENGLISH_MODEL if models == {ENGLISH_MODEL} else MULTILINGUAL_MODEL


@lru_cache(maxsize=1024)
def _default_model(text: str, question: str = "") -> str:
    """The question helps to tell the language of a short text."""
    english = (
        is_in_latin_script(text) and language_probabilities(f"{text} {question}")["en"] >= _LEAST_ENGLISH
    )
    return ENGLISH_MODEL if english else MULTILINGUAL_MODEL


def _read(spec: str, result: Result) -> ClaimGrade | Failure:
    if isinstance(result, Failure):
        return result
    labels: Mapping[str, float] = {name.casefold(): value for name, value in result.labels.items()}
    if "entailment" not in labels:
        raise InputError(
            f"{spec} gives the labels {', '.join(result.labels)}, so it is no entailment model. "
            "Name one, or a chat model, with --grader."
        )
    return ClaimGrade(labels["entailment"], labels.get("contradiction", 0.0))


def can_review(check: ClaimCheck) -> bool:
    """Whether an entailment model can tell if a reply gives a short reference in other words.

    It reads a brief sentence on the question's subject against a description, such as "on an empty stomach".
    It is worse than the rules at names, numbers, codes and lists.
    """
    reference = tokenize(check.claim)
    described = any(x.kind is Kind.CONTENT and x.text.islower() and x.text[2:] for x in reference.words)
    asked = f"{check.question} {check.claim}"
    return (
        described
        and check.claim.count(",") < 2
        and len(words(f"{check.text} {check.question}")) <= _SHORT_TEXT_WORDS
        and any(term[3:] for term in terms(check.text) & terms(asked))
        and coverage(check.claim, check.text) < 1
        and not conflict(check.claim, check.text)
        and not any(map(str.isdigit, "".join(unstated(check.claim, check.text))))
    )


def _if_confident(grade: ClaimGrade) -> ClaimGrade:
    if grade.support >= _CONFIDENT:
        return SUPPORTED
    return CONTRADICTED if grade.contradiction >= _CONFIDENT else MISSING


def _trust(claim: str, evidence: str) -> float:
    """A contradiction's weight. One found in a loose paraphrase or on another subject is often false."""
    return min(0.55 + 0.6 * coverage(claim, evidence), 1)


def _plan(check: ClaimCheck, text: SearchableText) -> _Pending:
    """Settle a claim by rule, or choose what the model will read."""
    claim = check.claim
    if not text.size:
        return _Pending(check, settled=MISSING)
    if text.has_claim(claim):
        return _Pending(check, settled=SUPPORTED)
    evidence, windows, short = text.evidence(claim), text.windows(), text.size <= _SHORT_TEXT_WORDS
    lacking = unstated(claim, f"{check.text}\n\n{check.question}")
    # A long text has many details, so one that merely stands elsewhere in it proves no swap.
    if (short or lacking) and conflict(claim, evidence) and (why := conflict(claim, check.text)):
        return _Pending(check, settled=ClaimGrade(0.0, _trust(claim, evidence), why))
    # A name has too many other forms for its absence to count.
    pending = _Pending(
        check, evidence=evidence, absent=[each for each in lacking if any(map(str.isdigit, each))]
    )
    if copy := text.altered_copy(claim):
        # Another sentence may still state the claim, as where an answer goes through several like cases.
        rest = text.without(copy)
        others = [rest.windows()] if coverage(claim, rest.evidence(claim)) >= 0.5 else []
        return replace(pending, rounds=[[copy], *others], evidence=copy, altered=True)
    # A short reply leaves out the question's subject. With a longer one, or a claim that only repeats the
    # question, the model would take the question itself for support.
    if check.is_reply and check.question and short:
        with_question = [f"{check.question} {windows[0]}"]
        if text.size <= FRAGMENT_WORDS:
            return replace(pending, rounds=[with_question])
        if coverage(claim, check.question) < 0.8:
            windows = with_question
    if windows == [evidence] or (short and coverage(claim, evidence) < 0.3):
        return replace(pending, rounds=[windows])
    # Other sentences distract the model, so it reads the nearest ones first.
    return replace(pending, rounds=[[evidence], windows])
