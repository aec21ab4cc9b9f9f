"""Finds the final answer in a reply or a worked reference. Every scorer that needs one comes here."""

import json
import re
from collections.abc import Iterator

_TAG = re.compile(
    r"<(?:final_)?answer>((?:(?!<(?:final_)?answer>).)*?)(?:</(?:final_)?answer>|\Z)", re.I | re.S
)
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_BRACE = re.compile(r"\\.|[{}]")
_BETWEEN_BOXES = re.compile(r"(?:[\s$,;]|\\[()\[\],;]|\\quad|\\text\{|\}|and|or)*")
# GSM8K's marker. A Markdown heading has words, and text under it.
_HASHES = re.compile(r"(?<!#)#### ?(?:([-$]*[\d.,/%]+) *$|(?!(?i:final )?(?i:answer))([^#\n]+)\s*\Z)", re.M)
_NOUNS = "option|choice|label|class|category|sentiment|classification|verdict|intent|diagnosis"
_JSON_FIELD = re.compile(rf"""["'](?:final[_ ]?)?(?:(answer|答案)|result|{_NOUNS})["']\s*:\s*""", re.I)
_STATEMENT = re.compile(
    rf"""(?: \b(?P<final>final\ )?(?P<right>(?:correct|right|best)\ )?(?:(?P<answer>answer)|{_NOUNS})s?
             (?:\ (?:here|to\ (?:this|the|your)\ question))?
             (?: \ (?:is|are|would\ be|should\ be|must\ be|seems\ to\ be)\b | [*_ ]*[:：=]
               | (?P<title>(?=[*_ ]*\n)) )
           | \bI(?:\ would|\ will|'d|'ll)?\ (?:choose|pick|select|go\ with|(?:classify|label)\ \w+\ as)\b
           | (?P<foreign> (?P<final2>最终)?(?:答案|正确选项)[*】\]\ ]*(?:应该?)?[是为:：选】]
               | (?:故|因此|所以|本题|应该?)，?应?选择? | (?:答え|正解)[は:：] | 정?답(?:은|:) | คำตอบคือ
               | \b(?:respuesta|resposta|r[ée]ponse|risposta|antwort)(?:\ corret?c?t[ae])?
                 (?:\ (?:es|é|est|è|ist|lautet)\b|\ ?:) )
           | (?<=\n)(?-i:A:)(?=.{{1,30}}\Z) | (?:标签|类别|分类|结论)\W{{0,4}}(?:应该?)?[是为:：]
        )[\s:：]*(?:[*_]+(?=[\s:：])[\s:：]*)?""",
    re.I | re.X,
)
# Most replies state nothing, and this finds that out faster.
_MAY_STATE = re.compile(
    rf"answer|boxed|fbox|####|result|{_NOUNS}|\bi\b|\na:|resp|sposta|ponse|antwort|[^\0-\u0dff]"
)
_NOT_OWN_ANSWER = re.compile(
    r"\b(?:wrong|incorrect|tempting|common|another|other|alternative|distractor|initial|first|previous"
    r"|original|your|if|whether|unless|suppose|assum\w+|(?:some|many|others|people|students|might|may)"
    r" (?:\w+ )?(?:say|think|believe|argue|claim)|not (?:think|sure)|don't think)\b[^,;:.!?\n]{0,40}$"
    r"|(?:错误|干扰|如果|有人)[^，。；\n]{0,6}$",
    re.I,
)
_NO_ANSWER_FOLLOWS = re.compile(
    r"(?:not|\w+ed (?:by|on|as|from|using)|found|as follows|below|because|wrong|incorrect|correct|simple)\b"
    r"|.*\bonly if\b",
    re.I,
)
_SENTENCE_END = re.compile(
    r"(?:(?<=\w{3})|(?<=[\d)*\"%$}])|(?<=\b[B-H]))[.!?](?=\s+[^a-z\d\s])(?! Or\b)|[。！？\n]"
)
_ABBREVIATION = re.compile(r"\b(?:Mrs|Prof|Gen|Capt|Col|Rev|Sec|Art|Fig|[A-Z](?=\. [A-Z]\.))\.")
_REASON = re.compile(r",? (?:because|since)\b|，?因为")
_CORRECTION = re.compile(
    r"(?:(?<=[.!?\n。！？…—])|(?<=--))\s*[*_]*(?:"
    r"(?:(?:wait|actually|oops|sorry|hmm|no)\b[,.!—: -]*){1,3}(?:no\b|(?:that|this)(?:'s| is| was) "
    r"(?:wrong|incorrect|not (?:right|correct))|it(?:'s| is| was| should be)"
    r"(?! (?:not|an?)\b)(?=(?: \S+){1,4}\s*$)|make that)"
    r"|(?:(?:wait|actually|oops|sorry|no)\b[,.!—: -]*)?(?:correction\b|corrected:|scratch that|my mistake"
    r"|I (?:meant?|was wrong|made (?:a mistake|an error))|on (?:second thoughts?|reflection)"
    r"|let me correct (?:that|myself))|(?:等等，)?不对[，。]|更正[:：，])[,.!:—* ]*",
    re.I,
)
_NEXT_QUESTION = re.compile(r"\n(?:Q|Question|问题?)[:：]")
_LONE = re.compile(r"[^\s:：=<>?!#]+(?: [^\s:：=<>?!#]+){0,3}")
_NOT_AN_ANSWER = re.compile(
    r"\b(?:is|are|was|has|have|it|she|he|we|i|you|this|that|let|of course|sure|certainly|ok|okay|hello|hi"
    r"|thanks|question|solution|explanation|analysis|reasoning|answer|summary|overview|steps?|sources?)\b"
    r"|^(?:[-*•] |\d+[.)] |\W*$)|[,，](?!\d)|[^\0-\u0dff]{9}",
    re.I,
)
_CONCLUSION = re.compile(
    r"(?:^|(?<=[.!?,] )|(?<=but )|(?<=[。，]))\W{0,3}(?:so|therefore|thus|hence|overall"
    r"|in (?:conclusion|summary|short)"
    r"|所以|因此|综上)(?![a-z])([^\n]*)\s*\Z",
    re.I | re.M,
)
_SHORT_STATEMENT = 6  # Words. After "Answer:", a longer sentence only begins the answer.
_LONG_REPLY, _LOOK_BACK = 400, 2000


def final_answer(text: str) -> str:
    """The answer that a text states as final, or else the text since its last correction."""
    text = since_correction(text)
    return next(iter(stated_answers(text)), text)


def answer_spans(reply: str) -> Iterator[str]:
    """The parts of a reply that may hold its answer, best first: take the first that holds one.

    They are its stated answers, a lone first or last line, and last the whole reply. The whole is left out
    where an answer is stated, so that the working never stands in for it.
    """
    for text in dict.fromkeys((since_correction(reply), reply.strip())):
        stated = stated_answers(text)
        yield from (*stated, *stated_answers(text, loosely=True), *lone_lines(text))
        if stated:
            return
        yield text


def is_cut_off(text: str) -> bool:
    """Whether a long reply stops in mid-sentence, as one does that ran out of tokens before its answer."""
    return len(text) > _LONG_REPLY and not re.search(r"[.!?。！？]\W{0,3}\Z|\n.{,40}\Z", text[-50:])


def conclusion(text: str) -> str:
    """The end of a text from its closing "So" or "Therefore" on, or nothing."""
    found = _CONCLUSION.search(text, max(len(text) - _LOOK_BACK, 0))
    return found[1].strip() if found else ""


def since_correction(text: str) -> str:
    """What follows the last "Wait, that is wrong", or the whole text if nothing is taken back."""
    return _CORRECTION.split(text.strip())[-1].strip() or text.strip()


def stated_answers(text: str, *, loosely: bool = False) -> list[str]:
    """The answers that a text states: those marked as final first, and later before earlier.

    `loosely` gives the weaker statements instead, such as "Category: billing" and "I would pick B".
    """
    if not _MAY_STATE.search(text.lower()):
        return []
    found = [*_marked(text), *_in_words(text)]
    # A base model may go on to ask and answer a question of its own.
    own_turn = _NEXT_QUESTION.search(text, min((start for _, start, _ in found), default=0))
    end = own_turn.start() if own_turn else len(text)
    found = [each for each in found if each[1] < end and each[2].strip() and (each[0] == 0) == loosely]
    return [answer.strip() for _, _, answer in sorted(found, reverse=True)]


def lone_lines(text: str) -> list[str]:
    """A first or last line of a few words that stands apart from the sentences of a reply."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    edges = [(lines[0], lines[1]), (lines[-1], lines[-2])] if len(lines) > 1 else []
    return [
        line
        for line, neighbour in edges
        if _LONE.fullmatch(line) and not _LONE.fullmatch(neighbour) and not _NOT_AN_ANSWER.search(line)
    ]


def _marked(text: str) -> Iterator[tuple[int, int, str]]:
    """Answers in markup, each with its rank and its place: tags, boxes, `####` and JSON fields."""
    for found in _TAG.finditer(text):
        yield 2, found.end() - 1, final_answer(found[1])
    for found in _HASHES.finditer(text):
        yield 2, found.end() - 1, found[1] or found[2]
    for found in _JSON_FIELD.finditer(text):
        try:
            value, end = json.JSONDecoder().raw_decode(text[found.end() : found.end() + _LOOK_BACK])
        except (ValueError, RecursionError):
            continue
        written = value if isinstance(value, str) else text[found.end() : found.end() + end]
        yield 2 * bool(found[1]), found.end(), written
    parts: list[str] = []
    end = 0
    for found in list(_BOX.finditer(text))[-20:]:
        # Boxes side by side are one answer: two roots, or two guesses.
        parts = parts if parts and _BETWEEN_BOXES.fullmatch(text, end, found.start()) else []
        depth = 1
        for brace in _BRACE.finditer(text, found.end()):
            if not (depth := depth + (brace[0] == "{") - (brace[0] == "}")):
                parts, end = [*parts, text[found.end() : brace.start()]], brace.end()
                yield 2, end - 1, ", ".join(parts)
                break


def _in_words(text: str) -> Iterator[tuple[int, int, str]]:
    """Each "the answer is ...", with its rank and its place."""
    for found in list(_STATEMENT.finditer(text))[-50:]:
        before, rest = text[max(found.start() - 60, 0) : found.start()], text[found.end() :]
        heading = not re.search(r"\w[ \t*]*\Z", before)
        if _NOT_OWN_ANSWER.search(before) or (found["title"] is not None and not heading):
            continue
        end = _SENTENCE_END.search(_ABBREVIATION.sub(lambda each: each[0][:-1] + "_", rest[:_LOOK_BACK]))
        answer = rest[: end.start()] if end else rest
        goes_on = len(answer.split()) > _SHORT_STATEMENT and heading
        if goes_on or re.search(r"[:：\[$]\s*$|^(?:[-*•]|\d\.|\(?a\)) ", answer):
            answer = rest
        elif _NO_ANSWER_FOLLOWS.match(answer):
            continue
        if _BOX.search(answer) or "<answer>" in answer:
            continue
        plain = found["answer"] or found["right"] or found["foreign"]
        rank = 2 if found["final"] or found["final2"] else int(bool(plain))
        yield rank, found.start(), answer if goes_on else _REASON.split(answer)[0]
