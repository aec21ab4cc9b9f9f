"""The verdict on one reply: find its final answer, and compare that by the type of each reference."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from string import ascii_uppercase as LETTERS

from harness.matching import formulas, lexicon, phrases, quantities
from harness.matching.choices import choices_named, labels_named
from harness.matching.codes import as_written, code_pattern, codes
from harness.matching.context import Mention, ReplyContext, forms
from harness.matching.dates import as_date, same_dates
from harness.matching.extractor import is_cut_off, lone_lines, since_correction, stated_answers
from harness.matching.objections import LATE, NOT_NEGATED, Rivals, objection
from harness.matching.tokens import Kind, Tokens, quoted, tokenize
from harness.requests import Decoding
from harness.text import plain, without_markup

RULES_VERSION = 5
"""Part of the identity of every scorer that uses these rules. Raise it when a verdict can change."""

_FIRST_LINE, _WHOLE = Decoding(first_line=True), Decoding()
_LETTERS = re.compile(r"\(?([A-Z](?:[,、]? ?[A-Z]){0,5})[).]?")
_OPTION = re.compile(r"(?<![A-Za-z0-9.])\(?([A-Z](?=[.):、]| [^\0-~])|[a-h](?=[.)]))[.):、]? ?")
_SECOND_OPTION = re.compile(r"[Bb][.):、 ]")
_POLAR = sorted(lexicon.YES | lexicon.NO | {"not true"})
_POLITE = ("sure", "sorry", "unfortunately")
_AUXILIARIES = {"is", "are", "was", "were", "do", "does", "did", "can", "not"}
_QUALIFIED_POLAR = re.compile(r"(?i)(?:\w+ly,? )?(yes|no|(?<=ly )not)(?:\W*$|(?P<more>[,;:] | [-(]))")
_ARROWS = re.compile(r"→|[-=]>| > |, then\b")
_VERB = re.compile(r"(?:\b(?:is|are|was|were|ha[sd]|have|can|cannot|would|will|must|should|may|does)|n't)\b")
_SPACING = re.compile(r"(?<!\d) +(?=\d)|(?<=\d) +(?!\d)|(?<!\w) +| +(?!\w)|\\left|\\right|\\[,!;]|[$`]|\.$")


@dataclass(frozen=True)
class Verdict:
    correct: bool
    reason: str
    unsure: bool = False
    """The rules cannot settle it, so `correct` is their best guess and a grader model may know better."""


def match(
    output: str, expected: Sequence[str], *, question: str = "", answer_start: str = "", cloze: bool = False
) -> Verdict:
    """Whether `output` gives one of the `expected` alternatives, and why.

    With `cloze`, the output continues `answer_start` and its first answer counts. Otherwise it is a whole
    reply to `question`, and its final answer counts.
    """
    output = (_FIRST_LINE if cloze else _WHOLE).cut(output)[0].strip()
    expected = [each.strip() for each in ([expected] if isinstance(expected, str) else expected)]
    if not output or (bare := output.removesuffix(".") or output) in expected:
        return Verdict(bool(output), f"says {quoted(bare)}" if output else "gives no answer")
    references = [_reference(each) for each in expected if each]
    final = output if cloze else _final(output, references, question)
    lower = final.lower()
    reply, verdicts = ReplyContext(final, output, references, question, answer_start, cloze), []
    # The alternative that the reply spells out is likeliest to settle it, and makes the plainest reason.
    for reference in sorted(references, key=lambda text: text.lower() not in lower):
        for verdict in _by_type(reference, reply):
            if verdict.correct and not verdict.unsure:
                return verdict
            verdicts.append(verdict)
    said = "does not say" if final == output else f"answers {quoted(final)}, not"
    missing = Verdict(False, f"{said} {quoted(references[0]) if references else 'anything expected'}", True)
    return max(verdicts, key=lambda verdict: verdict.correct, default=missing)


@lru_cache(maxsize=4096)
def is_prose(reference: str) -> bool:
    """Whether a reference is a sentence or more, which a right answer may put in other words."""
    text = _reference(reference.strip())
    words, verb = tokenize(text).words, _VERB.search(re.split(r", wh(?:o|ich)\b", text)[0])
    if not words or formulas.is_formula(text) or (len(codes(text)) > 1 and not verb):
        return False
    if sum(each.unspaced for each in words) > len(words) / 2:
        return max(map(len, re.split("[、；;]", text))) >= (12 if re.search("[，。]", text) else 20)
    ordinary = sum(not each.capital and not each.style for each in words)
    links = sum(each.kind is Kind.FUNCTION and each.key not in ("and", "or") for each in words)
    if not text[0].islower() and (verb or (text.endswith((".", "!")) and text.count(",") <= links + 1)):
        return len(words) >= 4 and ordinary >= (2 if verb else 4)
    return ordinary >= (4 if verb else 7) and links >= max(text.count(","), len(words) / 5)


@lru_cache(maxsize=4096)
def _reference(expected: str) -> str:
    """A worked reference's final answer. A minus sign may stand apart from its number."""
    return re.sub(r"\A- (?=[\d.]+\b[^\n]*\Z)", "-", next(iter(stated_answers(expected)), expected))


def _final(output: str, references: Sequence[str], question: str) -> str:
    """The part of a reply to judge. A lone line that repeats the question is only a heading."""
    text = since_correction(output)
    stated, asked = stated_answers(text), question.lower()
    if not stated and len(text.splitlines()) < 2:
        return text
    lines = [x for x in lone_lines(text) if not any(y in asked for y in re.findall(r"\w{4,}", x.lower()))]
    if all(re.search(r"\d", each) for each in references):
        spans = [span for span in (*stated, *lines) if any(each.style for each in tokenize(span).words)]
    else:
        spans = stated or [line for line in lines if line != line.lower() or "**" in line]
    return (spans or stated or [text])[0]


def _by_type(reference: str, reply: ReplyContext) -> Iterator[Verdict]:
    """Verdicts by one reference, until one is right. There are none if the reply has nothing like it."""
    final, answers = reply.text, forms(reference)
    if _same_but_for_spacing(final, reference) or (
        reply.words and not (answers or is_cut_off(final)) and code_pattern(reference).search(final)
    ):
        yield Verdict(True, f"says {quoted(reference)}")
    if not reply.cloze and (verdict := _yes_or_no(reference, reply) or _choice(reference, reply)):
        yield verdict
        return
    signs = not reference.replace(" ", "").isalpha()
    for answer in answers:
        exact = codes(answer.text(0, len(answer.words)), reply.question) if signs else ()
        numeric = any(each.style for each in answer.words)
        amount = quantities.as_quantity(answer) if numeric else None
        if numeric and not exact and (date := as_date(answer, reply)):
            found = list(same_dates(date, reply))
        elif amount and (not exact or (amount.end == len(answer.words) and amount.dimension)):
            yield from _as_formula(reference, amount, reply)
            found = list(quantities.same_quantities(answer, amount, reply))
        elif signs and not reply.cloze and formulas.is_formula(without_markup(reference)):
            written = as_written(without_markup(reference), reply) if final.count("=") < 2 else ()
            yield from _judged(written, None, reference, answer, reply)
            yield from _as_formula(reference, None, reply)
            return
        else:
            yield from _judged(_in_words(reference, answer, exact, reply), None, reference, answer, reply)
            continue
        spans = [(each.start, each.end) for each in found if each.fault]
        rivals = {(a, 1): b for a, b in spans} | {(b, -1): a for a, b in spans}
        yield from _judged(found, rivals, reference, answer, reply)


def _same_but_for_spacing(reply: str, reference: str) -> bool:
    starts = reply[:1] + reference[:1]
    if len(reply) >= 5 * len(reference) or (starts.isalnum() and starts[0] != starts[-1]):
        return False
    return _SPACING.sub("", reply) == _SPACING.sub("", reference) != ""


def _yes_or_no(reference: str, reply: ReplyContext) -> Verdict | None:
    """Where the reference says more, as in "No, one per order", only the opposite answer is settled here."""
    qualified = _QUALIFIED_POLAR.match(reference)
    wanted = qualified[1].lower().removesuffix("t") if qualified else reference.lower().strip(".。! ")
    if wanted not in _POLAR or (wanted in ("t", "f") and _options(reply.question)):
        return None
    said = {_POLAR[number] in lexicon.YES for number in labels_named(reply.output, _POLAR)} or _implied(reply)
    if qualified and qualified["more"] and said != {wanted != "yes"}:
        return None
    if len(said) != 1:
        return Verdict(False, "says neither yes nor no", not said) if wanted[2:] or wanted == "no" else None
    right = said == {wanted in lexicon.YES}
    return Verdict(right, f"says {'' if right else 'the opposite of '}{quoted(reference)}")


def _implied(reply: ReplyContext) -> set[bool]:
    """Yes or no, where a reply opens in the question's own words: "Aspirin is not safe", "We do!"."""
    if "not" in reply.given or {"?", "if", "whether", *lexicon.HEDGES} & {*reply.text, *reply.keys}:
        return set()
    tokens, size = reply.tokens, len(reply.words)
    start = next((i for i, key in enumerate(reply.keys) if key not in _POLITE), size)
    end = next((i for i in range(start + 1, size) if not tokens.joined(i) and tokens.gaps[i] != "-"), size)
    clause = {*reply.keys[start:end]}
    whole = (end == size and size > 2) or (clause & _AUXILIARIES and "but" not in reply.keys)
    if not whole or any(start <= i < end for i in reply.new):
        return set()
    return {clause.isdisjoint(("not", "no", "never", "不"))}


def _choice(reference: str, reply: ReplyContext) -> Verdict | None:
    """A reference that is a choice's letter, or the text of one of the question's options."""
    letters = _LETTERS.fullmatch(reference)
    if not (letters or _options(reply.question)):
        return None
    options = _options(reply.question) or [""] * len(LETTERS) * bool(letters and reference[0] == "(")
    wanted = sorted({LETTERS.index(each) for each in letters[1] if each.isalpha()}) if letters else []
    if not wanted or wanted[-1] >= len(options):
        wanted = [number for number, text in enumerate(options) if text.lower() == reference.lower()][:1]
    if not wanted or not (named := choices_named(reply.output, options, several=len(wanted) > 1)):
        return Verdict(False, "names no choice") if wanted and letters else None
    reason = f"picks {quoted(', '.join(LETTERS[number] for number in named))}"
    return Verdict(named == wanted, reason if named == wanted else f"{reason}, not {quoted(reference)}")


@lru_cache(maxsize=256)
def _options(question: str) -> list[str]:
    """The texts of the options "A. ... B. ..." in a question."""
    question = plain(question)
    if not _SECOND_OPTION.search(question):
        return []
    _, *pieces = _OPTION.split(question)
    start = "".join(pieces[::2]).upper().rfind("AB")
    pairs = zip(pieces[2 * start :: 2], pieces[2 * start + 1 :: 2], LETTERS * (start >= 0), strict=False)
    return [text.strip().split("\n")[0].strip(" ,;") for letter, text, due in pairs if letter.upper() == due]


def _as_formula(reference: str, wanted: quantities.Amount | None, reply: ReplyContext) -> Iterator[Verdict]:
    """Compares through math-verify, where the reference is a formula or the reply gives its number as one."""
    said = reply.text.rpartition("=")[2].strip() if wanted else formulas.last_formula(reply.text)
    number = len(said) < 100 and quantities.as_quantity(tokenize(said))
    copied = said.replace(" ", "") in reply.question.replace(" ", "")  # "7*8" is no answer to "What is 7*8?"
    if wanted and (number or copied or not formulas.is_formula(said)):
        return
    if number or len(said) == 1 or formulas.is_formula(without_markup(said)):
        said = said if said.isascii() else without_markup(said)
        if not (result := formulas.compare("0" if wanted else reference, said)):
            yield Verdict(False, f"{quoted(said)} takes too long to compare with {quoted(reference)}", True)
            return
        equal, expected, value = result
        decimal, other = (wanted, value) if wanted else (number, expected)
        if decimal and other is not None:
            equal = quantities.same_amount(decimal, replace(decimal, value=other), reply.question)
        elif wanted or None not in (expected, value):  # math-verify takes all numbers below 1e-6 for equal.
            equal = not wanted and math.isclose(expected or 0, value or 0)
        yield Verdict(equal, f"{quoted(said)} is {'' if equal else 'not '}equal to {quoted(reference)}")


def _in_words(reference: str, answer: Tokens, exact: Sequence[str], reply: ReplyContext) -> Iterator[Mention]:
    """The mentions of a name, a term, a code, a list or a sentence, the surest first."""
    ordered = answer.words[1:] and reply.asks_order
    items = ordered and (answer.is_list or ":" in reply.question or answer.gaps[:3] == ["", " ", " "])
    if items or _ARROWS.search(reference):
        yield from () if is_cut_off(reply.text) else phrases.as_sequence(answer, reply)
        return
    if exact and all(each.text in exact[0] for each in answer.words):
        yield from as_written(exact[0], reply)
    for found in _as_phrase(reference, answer, reply):
        if any(not code_pattern(x).search(reply.tokens.text(found.start - 2, found.end + 2)) for x in exact):
            yield replace(found, fault="a different code from")
        elif quantities.has_other_amount(answer, found, reply):
            yield replace(found, end=found.end + 1, fault="a different amount from")
        else:
            yield found


def _as_phrase(reference: str, answer: Tokens, reply: ReplyContext) -> Iterator[Mention]:
    yield from phrases.in_order(answer, reply)
    if any(each.style for each in answer.words):
        for found in quantities.same_amounts(answer, reply):
            asked = any(x.kind is Kind.CONTENT and x.stem in reply.given for x in answer.words)
            if not (asked and phrases.replaces_a_word(answer, reply)):
                yield found
    yield from phrases.nationality(answer, reply)
    # Most of a long list of alternatives have nothing in common with the reply.
    shared = answer.words[1:] and any(reply.places(answer.words[i]) for i in answer.content)
    if not (shared or reply.cloze or any(each.acronym for each in reply.words[:4])):
        return
    prose, rivalled = len(answer.words) > 3 and not reference[0].islower() and is_prose(reference), False
    for find in () if prose else (phrases.person, phrases.shortened, phrases.reordered):
        for found in find(answer, reply):
            rivalled |= bool(found.fault)
            yield found
    if not (rivalled or codes(reference)) and (answer.short or not prose):
        yield from phrases.in_part(answer, reply)


def _judged(
    mentions: Iterable[Mention], rivals: Rivals, reference: str, answer: Tokens, reply: ReplyContext
) -> Iterator[Verdict]:
    """A verdict on each mention of one form of the reference."""
    for found in mentions:
        if found.end <= reply.begin or {found.start, found.end - 1} <= reply.refused:
            continue
        said, wanted = reply.tokens.quote(found.start, found.end), quoted(reference)
        if found.fault:
            yield Verdict(False, f"{said} is {found.fault} {wanted}", found.unsure)
        elif why := objection(found, answer, reply, rivals):
            reply.refused.update(range(found.start, min(found.end, found.start + len(answer.words))))
            unsure = why in (LATE, NOT_NEGATED) and not reply.cloze  # "Lost" may stand for "no".
            yield Verdict(False, said.join(why.rsplit("{}", 1)), unsure)
        elif said.lower() == plain(wanted).lower():  # Tokens have lost their accents.
            yield Verdict(True, f"says {said if wanted.isascii() else wanted}", found.unsure)
        else:
            yield Verdict(True, f"says {said}, {found.how or 'a form of'} {wanted}", found.unsure)
