"""Asks the writing model in rounds, and passes what it writes through the filters and the grader."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from harness import Failure, Generate, InputError, Item, Output, Prompt, total_tokens
from harness.grading import supports
from harness.runner import CachedRunner
from harness.text import words
from harness_plugins.corpus.document import CorpusDocument
from harness_plugins.curation.contamination.matching import contaminating
from harness_plugins.curation.qa.filters import (
    DuplicateFinder,
    Rejection,
    is_stated,
    question_problem,
    with_title,
)
from harness_plugins.curation.qa.prompts import question_request, read_reply, training_request
from harness_plugins.curation.qa.sampling import SentenceSampler
from harness_plugins.curation.sentences import SourceSentence, unformatted

# Bounds the cost of a model whose questions seldom pass.
_TRIES_PER_QUESTION = 5
_SMALLEST_ROUND = 8


@dataclass
class Draft:
    sentence: SourceSentence
    question: str = ""
    answer: str = ""
    rejection: Rejection | None = None

    @property
    def titled(self) -> str:
        return with_title(self.question, self.sentence.title)


@dataclass
class QuestionWriter:
    runner: CachedRunner
    model: str
    grading: CachedRunner
    grader: str | None
    failed: int = 0
    first_error: str = ""
    outputs: list[Output] = field(default_factory=list)

    @property
    def cost(self) -> float | None:
        """Of the writing model's replies, cached ones included, if it has prices and counts tokens."""
        prices = self.runner.open(self.model, "generate")[0].profile.prices
        read = total_tokens(each.tokens_in for each in self.outputs)
        written = total_tokens(each.tokens_out for each in self.outputs)
        return None if prices is None or read is None or written is None else prices.cost(read, written)

    def check_grader(self) -> None:
        """A wrong --grader is reported before the slow part."""
        [verdict] = supports([("The shop opens at nine.", "There is a shop.")], self.grading, self.grader)
        if isinstance(verdict, Failure):
            raise InputError(f"The grader failed: {verdict.error}")

    def questions(
        self, documents: Sequence[CorpusDocument], limit: int, seed: int
    ) -> tuple[list[Draft], dict[str, int]]:
        """Up to `limit` questions that pass, and how many each filter removed."""
        sampler, duplicates = SentenceSampler(documents, seed), DuplicateFinder()
        drafts: list[Draft] = []
        kept = 0
        while sentences := sampler.take(_round_size(limit, kept, len(drafts))):
            new = self._write(sentences, [question_request(each) for each in sentences])
            for draft in _passing(new):
                draft.answer = draft.answer.rstrip(".。") if draft.answer.count(".") < 2 else draft.answer
                draft.rejection = question_problem(draft.question, draft.answer, draft.sentence)
            self._grade(new, with_question=True)
            for draft in _passing(new):
                if not duplicates.is_new(draft.question, draft.answer, draft.sentence.title):
                    draft.rejection = Rejection.DUPLICATE
                elif kept == limit:
                    draft.rejection = Rejection.SURPLUS
                else:
                    kept += 1
            for draft in new:
                if draft.rejection:
                    sampler.reject(draft.sentence)
            drafts += new
            # A model that is down would fail in every later round too.
            if kept == limit or (not _passing(new) and self.failed >= len(new) / 2):
                break
        return _passing(drafts), _rejections(drafts)

    def training_rows(self, tests: Sequence[Draft]) -> tuple[list[Draft], dict[str, int]]:
        """Training rows on the same facts, in none of which `harness overlap` would find a test item."""
        sentences = [each.sentence for each in tests]
        drafts = self._write(sentences, [training_request(each) for each in sentences])
        for test, draft in zip(tests, drafts, strict=True):
            problem = draft.rejection or question_problem(draft.question, test.answer, draft.sentence)
            # Only a test must avoid the source's own words.
            draft.rejection = None if problem is Rejection.COPIED else problem
            if not draft.rejection and not is_stated(test.answer, draft.answer):
                draft.rejection = Rejection.OTHER_ANSWER
        rows = _passing(drafts)
        # A title that both begin with could hide a copied question, or make two short ones alike.
        items = [
            Item(f"{number} {text}", Prompt(text), (test.answer,))
            for number, test in enumerate(tests)
            for text in {test.question, test.titled}
        ]
        for number in contaminating(items, [[each.titled, each.answer] for each in rows]):
            rows[number].rejection = Rejection.LIKE_THE_TEST
        self._grade(drafts, with_question=False)
        return _passing(drafts), _rejections(drafts)

    def _write(self, sentences: Sequence[SourceSentence], requests: Sequence[Generate]) -> list[Draft]:
        drafts = []
        results = self.runner(self.model, requests)
        self.outputs += [each for each in results if isinstance(each, Output)]
        for sentence, result in zip(sentences, results, strict=True):
            if isinstance(result, Failure):
                drafts.append(Draft(sentence, rejection=Rejection.REQUEST_FAILED))
                self._note(result)
            elif (reply := read_reply(result)) and all(map(words, reply)):
                drafts.append(Draft(sentence, *reply))
            else:
                drafts.append(Draft(sentence, rejection=Rejection.UNREADABLE))
        return drafts

    def _grade(self, drafts: Sequence[Draft], *, with_question: bool) -> None:
        """The grader also reads the title and the heading, which say what the quote is about."""
        drafts = _passing(drafts)
        pairs = [
            (
                f"{d.sentence.title}\n{d.sentence.heading}\n{unformatted(d.sentence.quote)}".strip(),
                f"{d.question} {d.answer}" if with_question else d.answer,
            )
            for d in drafts
        ]
        for draft, verdict in zip(drafts, supports(pairs, self.grading, self.grader), strict=True):
            if isinstance(verdict, Failure):
                draft.rejection = Rejection.GRADER_FAILED
                self._note(verdict)
            elif not verdict:
                draft.rejection = Rejection.UNSUPPORTED

    def _note(self, failure: Failure) -> None:
        self.failed += 1
        self.first_error = self.first_error or failure.error


def _round_size(limit: int, kept: int, asked: int) -> int:
    """Enough to reach the limit at the rate so far, since a few large batches cost less than many small."""
    needed = math.ceil((limit - kept) * (asked + 1) / (kept + 1))
    return min(
        max(min(needed, limit), _SMALLEST_ROUND), max(_TRIES_PER_QUESTION * limit, _SMALLEST_ROUND) - asked
    )


def _passing(drafts: Sequence[Draft]) -> list[Draft]:
    return [each for each in drafts if not each.rejection]


def _rejections(drafts: Sequence[Draft]) -> dict[str, int]:
    counts = Counter(each.rejection for each in drafts)
    return {reason.value: counts[reason] for reason in Rejection if counts[reason]}
