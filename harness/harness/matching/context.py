"""A reply beside its question and references, and a place in it that may give the answer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from harness.matching import lexicon
from harness.matching.tokens import Kind, Token, Tokens, misspelt_name, same_word, tokenize

_ASKS_WHO = re.compile(r"(?i)\bwho(?:m|se)?\b")
_ASKS_PLACE = re.compile(r"(?i)\b(?:where|city|town|capital|country|state|river|island|mountain)\b")
_ASKS_NAME = re.compile(_ASKS_PLACE.pattern + r"|^$|\b(?:team|club|company|band|film|book|song|language)\b")
_ASKS_ORDER = re.compile(
    r"(?i)\b(?:sort(?! of)|sorted|(?:what|which|in(?: \w+)?|correct|right) order(?! to)|order of|sequence"
    r"|arrange|rank|alphabetical|chronological)(?:ly)?\b|^(?:order|reverse)\b|排序|顺序|排列"
)
# Brackets that touch a word belong to it: 501(c)(3), iron(II).
_REMARK = re.compile(r"(?:(?<!\S)\(|（|(?<=[^\0-\u0dff])\()([^()（）]{0,200})[)）](?![\w(])")
_ABBREVIATION = re.compile(r"[A-Z]\d|(?=.*[A-Z])[^a-z]{3,}")
OTHER_FORM = "another form of"
_OR = re.compile(rf",? or (?!(?:{'|'.join(lexicon.BOUNDS)})\b)")
_SIGNED = re.compile(r"(O|[A-C]{1,3})([-+]| [a-z]+)")  # A blood group, a grade or a credit rating.
_SIGNS = (("+", " positive", " plus"), ("-", " negative", " minus"))
_SYNONYMS = {name.lower(): group for group in lexicon.SYNONYMS for name in group}
_OVERLAP = 5  # How many of a cloze's last words can be part of the answer: "... was King Henry" " VII".
_MOST_PLACES = 50
_tokenize_prompt = lru_cache(maxsize=256)(tokenize)  # A question's samples follow each other.


@dataclass(frozen=True, slots=True)
class Mention:
    """Words `start` to `end` of the reply. With a `fault`, they come close to the answer and are not it."""

    start: int
    end: int
    how: str = ""
    fault: str = ""
    unsure: bool = False


@lru_cache(maxsize=4096)  # Several models answer the same questions.
def forms(expected: str) -> tuple[Tokens, ...]:
    """A reference without its bracketed remarks, an abbreviation in them, each side of "or", and synonyms."""
    bare = _REMARK.sub(" ", expected).strip()
    # Brackets in the middle would break the phrase in a reply that repeats them.
    texts = [bare] if bare and bare in expected else [bare, expected]
    texts += [inside for inside in _REMARK.findall(expected) if _ABBREVIATION.fullmatch(inside)]
    if signed := _SIGNED.fullmatch(bare):
        texts += [signed[1] + sign for signs in _SIGNS if signed[2] in signs for sign in signs]
    if bare.count(" ") < 10 and "whichever" not in bare:
        texts += _OR.split(bare)
    found = []
    for answer in map(tokenize, dict.fromkeys(texts)):
        if answer.words:
            name = ("" if answer.words[0].unspaced else " ").join(each.lower for each in answer.words)
            found += [answer, *(tokenize(x) for x in _SYNONYMS.get(name, ()) if x.lower() != name)]
    return tuple(found)


@lru_cache(maxsize=1024)
def _any_of(characters: str) -> re.Pattern[str]:
    return re.compile(f"[{re.escape(characters)}]")


class ReplyContext:
    """`text` is the final answer in the whole `output`. In `tokens`, those before `begin` end the cloze."""

    def __init__(
        self, text: str, output: str, expected: Sequence[str], question: str, answer_start: str, cloze: bool
    ) -> None:
        self.expected, self.question, self.answer_start, self.cloze = expected, question, answer_start, cloze
        self.text, self.output, self.tokens, self.begin = text, output, tokenize(text), 0
        if cloze and (start := tokenize(answer_start)[-_OVERLAP:]).words:
            gaps = [*start.gaps[:-1], " ", *self.tokens.gaps[1:]]
            self.tokens, self.begin = Tokens(start.words + self.tokens.words, gaps), len(start.words)
        self.words, self.keys = self.tokens.words, [each.key for each in self.tokens.words]
        self._initials = "".join([each.sound[0] for each in self.words])
        self.refused: set[int] = set()  # Words under an objection, which no other mention may use.
        self._places: dict[str, list[int]] = {}

    @cached_property
    def prompt(self) -> Tokens:
        return _tokenize_prompt(f"{self.question}\n{self.answer_start}")

    @cached_property
    def given(self) -> frozenset[str]:
        """The stems of the prompt's words. Saying one of them shows no knowledge."""
        return frozenset(each.stem for each in self.prompt.words)

    @cached_property
    def accepted(self) -> frozenset[str]:
        """The stems of the words of all the references."""
        return frozenset(each.stem for text in self.expected for form in forms(text) for each in form.words)

    @cached_property
    def new(self) -> list[int]:
        """The places of the words that say something the prompt did not."""
        own = enumerate(self.words[self.begin :], self.begin)
        return [i for i, each in own if each.kind is not Kind.FUNCTION and each.stem not in self.given]

    @cached_property
    def asks_who(self) -> bool:
        keys = [each.key if self.question else "which" for each in self.prompt.words]
        subjects = [x for i, x in enumerate(self.prompt.words) if i < 5 or "which" in keys[i - 4 : i]]
        role = any(not x.capital and (x.kind is Kind.TITLE or x.key in lexicon.ROLES) for x in subjects)
        return role or bool(_ASKS_WHO.search(self.question)) or self.answer_start.rstrip().endswith(" by")

    @cached_property
    def asks_place(self) -> bool:
        return bool(_ASKS_PLACE.search(self.question))

    @cached_property
    def asks_order(self) -> bool:
        return bool(_ASKS_ORDER.search(self.question))

    def starting_like(self, word: Token) -> Iterator[int]:
        """The places of the words with the same first sound or letter. Arabic q is also written g.

        An acronym may also start at a number, whose sound is "#": first in, first out.
        """
        initials = (
            word.sound[0] + word.lower[0] + "gk" * (word.sound[:2] in ("ga", "ka")) + "#" * word.acronym
        )
        return (found.start() for found in _any_of(initials).finditer(self._initials))

    def says(self, expected: Token, i: int, *, vouched: bool = False) -> bool:
        """Whether word `i` is the expected one. A name may be misspelt, and a technical term may not."""
        known = vouched and lexicon.GIVEN_NAMES.get(expected.lower)  # Wilhelm II is William II.
        if same_word(expected, self.words[i]) or known == lexicon.GIVEN_NAMES.get(self.words[i].lower, "?"):
            return True
        if not misspelt_name(expected, self.words[i], vouched=vouched):
            return False
        # A capital that opens an answer shows nothing, so there the question must ask for a name.
        proper = self.words[i].capital and not self.tokens.opens_sentence(i) and not self.tokens.short
        return proper or self.cloze or self.asks_who or bool(_ASKS_NAME.search(self.question))

    def places(self, expected: Token) -> list[int]:
        """Where the reply first says this word."""
        if expected.text not in self._places:
            found = [i for i in self.starting_like(expected) if self.says(expected, i)]
            self._places[expected.text] = found[:_MOST_PLACES]
        return self._places[expected.text]

    def foreign(self, i: int) -> bool:
        """Whether word `i` comes from neither the prompt nor a reference."""
        return self.words[i].stem not in self.given and self.words[i].stem not in self.accepted
