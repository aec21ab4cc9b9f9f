"""Turns a rubric's criterion into a claim that an entailment model can check."""

import re

_SUBJECT = r"(?:(?:the |a good )?(?:answer|response|reply|assistant|model|it) )?"
_FORBIDS = re.compile(
    rf"{_SUBJECT}(?:(?:does|do|must|should|may)(?: not|n['’]t)|never|avoids?) "
    r"|(?:回答)?(?:不得|不要|不应|不能|没有|未|不(?=提))",
    re.IGNORECASE,
)
_REQUIRES = re.compile(
    rf"{_SUBJECT}(?:(?:must|should) )?(?:(?:clearly|correctly|explicitly) )?|(?:回答)?", re.I
)
_STATES = re.compile(
    r"(?:\w+ (?:the \w+ |them )?that|says?|states?|claims?) (?!how|wh|the \w+$)(?=\S+ \S+ \S)"
    r"|(?:必须|应当|应)?(?:指出|说明|表明)",
    re.IGNORECASE,
)
_MENTIONS = re.compile(
    r"(?:mention|nam|includ|list|cit|giv|stat|provid|contain|identif)(?:e|es|s|ing|y|ies)? "
    r"|(?:必须|应当|应)?(?:提到|提及|包含|列出|给出)",
    re.IGNORECASE,
)
_ABOUT_FORM = re.compile(
    r"\b(?:words|sentences?|paragraphs?|characters|bullets?|markdown|json|format(?:ted)?|tone|style"
    r"|written in|polite(?:ly)?|friendly|professional|empath\w+|concise|brief|jargon|grammar"
    r"|accurate|helpful|clear)\b"
    r"|字以内|语气|格式|礼貌|简洁|准确",
    re.IGNORECASE,
)


def as_claim(criterion: str) -> tuple[str, bool]:
    """The claim, and whether a good answer makes it: "Never says that X" gives ("X", False)."""
    forbids = _FORBIDS.match(criterion)
    rest = criterion[forbids.end() :] if forbids else _REQUIRES.sub("", criterion, count=1)
    if said := _STATES.match(rest):
        return rest[said.end() :], not forbids
    if mentioned := _MENTIONS.match(rest):
        lead = "This text mentions " if mentioned[0].isascii() else "这段话提到"
        return lead + rest[mentioned.end() :], not forbids
    return rest, not forbids


def is_about_form(criterion: str) -> bool:
    """Whether it concerns length, layout, tone or quality, which entailment says nothing about."""
    return bool(_ABOUT_FORM.search(criterion)) and not _STATES.match(_REQUIRES.sub("", criterion, count=1))
