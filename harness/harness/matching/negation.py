"""Whether a reply denies a mention of the reference, or leaves out the reference's own negation."""

import re
from collections.abc import Set

from harness.matching.context import OTHER_FORM, Mention, ReplyContext
from harness.matching.tokens import Kind, Tokens, token

DENIALS = frozenset(("not", "never", "without", "non"))
NEGATION = re.compile(
    r"(?i)(?:\b(?:not|never|neither|nor|cannot|unlike|except|hardly|nothing|without|whether|doubt|unable"
    r"|no (?:longer|evidence|signs?|means)|instead of|(?:rather|less) than|(?:far|apart) from|rul\w+ out"
    r"|(?:anything|(?:all|every|any) \w+) but|eliminated?|excluded?|avoid|unrelated|sure if)|n't)\b"
)
_EXCLUDES = re.compile(r"(?i)\b(?:avoid|excluded?|eliminated?)\b")
_BETWEEN = re.compile(r"(?:[ *_`\"(/]++(?:[\w'-]++\)?)?){1,7}")
_NEGATED = re.compile(
    r"(?i)(?:\bno |\bnon-?|ไม่ใช่ ?|(?<![南北东西中是])[不非](?:[是在算太够选]|属于|涉及)?|没有|排除)[*`\"(]*$"
)
_PASSES_NEGATION_ON = re.compile(
    r"(?:\w+ by|\w+ly|call|say|seem|look|sound|consider\w*|classify|choose|pick|option|know|tell|like"
    r"|the|an?|it's)s?"
)
_UNDOES_NEGATION = frozenset(
    ("only", "until", "just", "before", "but", "other", "sure", "since", "and", "more")
)
_RETRACTED = re.compile(
    r"(?i)[*_`\")\s]*(?:(?:is|was|are|seems|would be)(?: \w+ly)?(?: wrong| incorrect| false| unlikely"
    r"| irrelevant| ruled out|(?: not|n't) (?:correct|right|the (?:right |correct )?answer|it|true))\b|[✗✘❌]"
    r"|[-?:(]+ ?[*_]*(?:no|wrong|incorrect)(?=\s*(?:[,.!)\n]|$))(?!\.? ?\d)"
    r"|选?项?是?(?:错误|不对|不正确|干扰)|では(?:な|ありま)|じゃな|(?:[이가은는] )?아[니닙])"
)
_MISCONCEPTION = re.compile(
    r"(?i)\b(?:mistaken for|confused with|tempting|common (?:mistake|misconception|wrong)"
    r"|(?:many|people|some|often|might) (?:think|assume|say|believe|guess|pick))\b(?:[ *(]++[\w']*+){0,5}$"
)
_NOT_AFTER = re.compile(
    r"(?: [a-z]+)? (?:is|was|are|does|did|do|will)(?: not|n't)(?: (?:the |an? )?(\w+)|[.;,]|$)"
)
_ASKS_ADVICE = re.compile(r"(?i)\b(?:should|recommend\w*|treat\w*|first.line|(?:do|can) (?:I|we|you))\b")
_ASKS_WHAT_TO_AVOID = re.compile(r"(?i)\b(?:avoid|contraindicat|stop|unsafe|danger|harm)")
_DO_NOT_USE = re.compile(
    r"(?i)(?:\b(?:not|never)|n't) (?:give|use|take|prescribe|recommend|run) (?:the |an? )?\W?$"
)
_NOT_TO_BE_USED = re.compile(
    r"\W? (?:(?:is|are) (?:contraindicated|not recommended|not advised)"
    r"|(?:should|must) (?:be avoided|(?:not|never) be (?:given|used|taken)))\W*(?:[.;]|$)"
)
_COMPARED = re.compile(r" than(?<!none other than) (?:the |an? )?$")
_CONTRAST = re.compile(r"(?i)\b(?:but|although|though|however|actually|tempting|mistake|wrong)\b")
_REACH = 12


def denied(before: str, after: str, given: Set[str] = frozenset()) -> bool:
    """Whether the text around a mention denies it. A negation reaches across the `given` words."""

    def passes(word: str) -> bool:
        linking = _PASSES_NEGATION_ON.fullmatch(word) or token(word).kind is Kind.FUNCTION
        return word not in _UNDOES_NEGATION and bool(linking or {word, token(word).stem} & given)

    before = before[-100:]
    rests = [before[x.end() :] for x in NEGATION.finditer(before) if _BETWEEN.fullmatch(before, x.end())]
    betweens = (re.findall(r"\w+ by\b|\w[\w']*", rest.lower()) for rest in rests)
    if _NEGATED.search(before[-20:]) or _RETRACTED.match(after) or any(all(map(passes, x)) for x in betweens):
        return True
    return bool(_CONTRAST.search(before + after) and _MISCONCEPTION.search(before))


def denial(found: Mention, answer: Tokens, reply: ReplyContext, *, in_words: bool) -> str:
    """How the reply denies the mention, or nothing. A number may follow "than", and a name may not."""
    tokens = reply.tokens
    # The reference's own negation is no denial: "no connection to the internet", "no internet connection".
    start = found.start - (tokens.key(found.start - 1) == answer.key(0) in ("no", *DENIALS))
    before = tokens.text(max(start - _REACH, reply.begin), max(start, reply.begin))
    # "Avoid aspirin" denies aspirin, unless the question asks what to avoid.
    before = _EXCLUDES.sub(lambda verb: "" if token(verb[0]).stem in reply.given else verb[0], before)
    after = tokens.text(found.end, found.end + _REACH)
    compared = in_words and _COMPARED.search(before)
    # "Canberra is not the capital" denies what was asked, and "Canberra is not large" does not.
    negates = not reply.cloze and NEGATION.search(f"{before} {after}")
    given = reply.given if negates and not NEGATION.search(reply.question) else frozenset()
    negated = given and len(reply.words) < 2 * _REACH and _NOT_AFTER.match(after)
    asked = negated and token(negated[1] or "use").stem in {*given, "use"}
    if denied(before, after, given) or compared or asked:
        return "denies {}"
    return "advises against {}" if _advises_against(before, after, reply.question) else ""


def _advises_against(before: str, after: str, question: str) -> bool:
    """Whether the question asks what to use, and the reply warns against the mention."""
    if not (_DO_NOT_USE.search(before[-30:]) or _NOT_TO_BE_USED.match(after)):
        return False
    negative = NEGATION.search(question) or _ASKS_WHAT_TO_AVOID.search(question)
    return bool(_ASKS_ADVICE.search(question)) and not negative


def drops_negation(found: Mention, answer: Tokens, reply: ReplyContext) -> bool:
    """Whether the reference is negated and the mention is not: "non-Hodgkin lymphoma", "no late fee"."""
    # In another form all its words are there, run together or as initials: nonsteroidal, NSCLC.
    wanted = found.how != OTHER_FORM and _count_negations(answer, 0, len(answer.words))
    return bool(wanted) and _count_negations(reply.tokens, found.start - 2, found.end + 1) < wanted


def _count_negations(tokens: Tokens, start: int, end: int) -> int:
    """The word "no" counts only before another word, unlike in "No, never" or "Symphony No. 5"."""
    keys = {tokens.key(i) for i in range(start, end)}
    following = (i + 1 for i in range(start, end) if tokens.key(i) == "no" and tokens.joined(i + 1))
    return len(DENIALS & keys) + any(not tokens.words[i].style for i in following)
