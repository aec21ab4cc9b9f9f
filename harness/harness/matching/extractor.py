"""Finds the final answer in a reply or a worked reference. Every scorer that needs one comes here."""

import json
import re
from collections.abc import Iterator

_TAG = re.compile(r"(?is)<(?:final_)?answer>((?:(?!<(?:final_)?answer>).)*?)(?:</(?:final_)?answer>|\Z)")
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_BETWEEN_BOXES = re.compile(r"(?:[\s$,;]|\\[()\[\],;]|\\quad|\\text\{|\}|and|or)*")
# GSM8K's marker. A Markdown heading has words, and text under it.
_HASHES = re.compile(r"(?im)(?<!#)#### ?(?:([-$]*[\d.,/%]+)[ \r]*$|(?!(?:final )?answer)([^#\n]++)\s*+\Z)")
_NOUNS = "option|choice|label|class|category|sentiment|classification|verdict|intent|diagnosis"
_JSON_FIELD = re.compile(rf"""(?i)["'](?:final[_ ]?)?(?:(answer|答案)|result|{_NOUNS})["']\s*:\s*""")
_STATEMENT = re.compile(
    rf"""(?ix) (?: \b(?P<final>final\ )?(?P<right>(?:correct|right|best)\ )?(?:(?P<answer>answers?)|{_NOUNS})
        (?:\ (?:here|to\ (?:this|the|your)\ question))?
        (?: \ (?:is|are|(?:would|should|must|seems\ to)\ be)\b | [*_ ]*[:：=] | (?P<title>(?=[*_ \r]*\n)) )
      | \bI(?:\ would|\ will|'d|'ll)?\ (?:choose|pick|select|go\ with|(?:classify|label)\ \w+\ as)\b
      | (?:标签|类别|分类|结论)\W{{0,4}}(?:应该?)?[是为:：]
      | (?P<other> (?:答案|正确选项)[*】\]\ ]*(?:应该?)?[是为:：选】] | (?:故|因此|所以|本题|应该?)，?应?选择?
        | (?:答え|正解)[は:：] | 정?답(?:은|:) | คำตอบคือ | (?<=\n)A:(?=\ ?[-$]*\d.{{0,30}}\Z)
        | \b(?:respuesta|r[ei]sposta|r[ée]ponse|antwort)(?:\ corre\w+)?(?:\ (?:est?|[éè]|ist|lautet)\b|\ ?:) )
    ) [\s:：]*(?:[*_]+(?=[\s:：])[\s:：]*)?"""
)
# Most replies state nothing, and these words find that out faster.
_CUES = f"{_NOUNS}|answer|box|####|result| i |i'|\na:|sposta|spuesta|ponse|antwort".split("|")
_CUES += "答选标类结正답ค"
_NOT_OWN_ANSWER = re.compile(
    r"(?i)\b(?:wrong|incorrect|tempting|common|another|other|alternative|distractor|initial|first|previous"
    r"|second|each|original|your|if|whether|unless|suppose|assum\w+|(?:some|many|others|people|students|might|may)"
    r" (?:\w+ )?(?:say|think|believe|argue|claim)|not (?:think|sure)|don't think)\b[^,;:.!?\n]{0,40}$"
    r"|(?:错误|干扰|如果|有人)[^，。；\n]{0,6}$"
)
_NO_ANSWER_FOLLOWS = re.compile(
    r"(?i)(?:not|\w+ed (?:by|on|as|from|using)|found|as follows|below|because|wrong|(?:in)?correct|simple)\b"
    r"|.*\bonly if\b"
)
_SENTENCE_END = re.compile(r"(?:(?<=\w{3})|(?<=[\d)*\"%$}B-H]))[.!?](?=\s+[^a-z\d\s])(?! Or\b)|[。！？\n]")
_ABBREVIATION = re.compile(r"\b(Mrs|Prof|Gen|Capt|Col|Rev|Sec|Art|Fig|[A-Z](?=\. [A-Z]\.))\.")
_CORRECTION = re.compile(
    r"""(?ix) (?:[.!?\n。！？…—]|--|^) [^\S\n]*+[*_]*+ (?:
      (?:(?:wait|actually|oops|sorry|hmm|no)\b[,.!—:\ -]*){1,3}
        (?: no\b | (?:that|this)(?:'s|\ is|\ was)\ (?:wrong|incorrect|not\ (?:right|correct)) | make\ that
          | it(?:'s|\ is|\ was|\ should\ be)(?!\ (?:not|an?)\b)(?=(?:\ \S+){1,4}\s*$) )
    | (?:(?:wait|actually|oops|sorry|hmm|no|edit)\b[,.!—:\ -]*)? (?: correction\b | scratch\ that
        | my\ mistake | I\ (?:meant?|misread|was\ wrong|made\ (?:a\ mistake|an\ error)) | on\ reflection
        | on\ second\ thoughts? | let\ me\ correct\ (?:that|myself) )
    | actually,(?=(?:\ \S+){1,2}\s*$) | no,?\ wait\b | (?:等等，)?不对[，。] | 更正[:：，] ) [,.!:—*\ ]*"""
)
_NEXT_QUESTION = re.compile(r"\n(?:Q|Question|问题?)[:：]")
_LONE = re.compile(r"[^\s:：=<>?!#]+(?: [^\s:：=<>?!#]+){0,3}")
_NOT_AN_ANSWER = re.compile(
    r"(?i)\b(?:is|are|was|has|have|it|she|he|we|i|you|this|that|let|of course|sure|certainly|ok|okay|hello|hi"
    r"|thanks|question|solution|explanation|analysis|reasoning|answer|summary|overview|steps?|sources?)\b"
    r"|^(?:[-*•] |\d+[.)] |\W*$)|[,，](?!\d)|[^\0-\u0dff]{9}"
)
_CONCLUSION = re.compile(
    r"(?im)(?:^|[.!?,] |but |[。，])\W{0,3}(?:so|therefore|thus|hence|overall|in (?:conclusion|summary|short)"
    r"|所以|因此|综上)(?![a-z])([^\n]*)\s*\Z"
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
    lower = " " + text.lower()
    if not any(map(lower.__contains__, _CUES)):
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
    lone = [line for line, neighbour in edges if _LONE.fullmatch(line) and not _LONE.fullmatch(neighbour)]
    return [line for line in lone if not _NOT_AN_ANSWER.search(line)]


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
        link = parts and _BETWEEN_BOXES.fullmatch(text, end, found.start())
        parts = [*parts, " or " if "or" in link[0] else ", "] if link else []
        depth = 1
        for brace in re.compile(r"\\.|[{}]").finditer(text, found.end()):
            if not (depth := depth + (brace[0] == "{") - (brace[0] == "}")):
                parts, end = [*parts, text[found.end() : brace.start()]], brace.end()
                yield 2, end - 1, "".join(parts)
                break


def _in_words(text: str) -> Iterator[tuple[int, int, str]]:
    """Each "the answer is ...", with its rank and its place."""
    for found in list(_STATEMENT.finditer(text))[-50:]:
        before, rest = text[max(found.start() - 60, 0) : found.start()], text[found.end() :]
        heading = not re.search(r"\w[ \t*]*\Z", before)
        supposed = "would" in found[0] and re.search(r"(?i)\b(?:if|had)\b[^.!?\n]*$", before)
        if supposed or _NOT_OWN_ANSWER.search(before) or (found["title"] is not None and not heading):
            continue
        end = _SENTENCE_END.search(_ABBREVIATION.sub(r"\1_", rest[:_LOOK_BACK]))
        answer = rest[: end.start()] if end else rest
        goes_on = len(answer.split()) > _SHORT_STATEMENT and heading
        if goes_on or re.search(r"[:：\[$]\s*$|^(?:[-*•]|\d\.|\(?a\)) ", answer):
            answer = rest
        elif _NO_ANSWER_FOLLOWS.match(answer):
            continue
        rank = 2 if found["final"] else int(bool(found["answer"] or found["right"] or found["other"]))
        if not _BOX.search(answer) and "<answer>" not in answer:
            yield rank, found.start(), answer if goes_on else re.split(" because | since |因为", answer)[0]
