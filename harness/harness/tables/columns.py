"""Which column of a table serves each role, such as the question or the expected answer."""

import json
import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import Any

from harness.errors import InputError, nearest
from harness.tables.cells import cell_at, clean_text, is_blank, parsed
from harness.text import label_key

# Each role has ranks of synonyms, best first. Those within a rank are equally plausible.
_RANKS = {
    "id": ("uid qid question_id item_id 编号 序号 题号",),
    "question": (
        "questions question_text question_stem prompt instruction query 问题 题目 提问 指令 問題",
        "input 输入",
        "inputs user_input problem stem",
    ),
    "answer_start": ("start_of_answer answer_prefix answer_beginning 答案开头 回答开头", "start prefix 开头"),
    "expected": (
        "expected_answer expected_answers expected_output correct_answer gold_answer reference_answer "
        "standard_answer ground_truth 标准答案 参考答案 正确答案",
        "answer answers 答案 reference references target targets gold ideal ground_truths "
        "best_answer correct_answers accepted_answers gold_answers golden_answers reference_answers",
        "回答 final_answer",
    ),
    "context": (
        "contexts passage passages paragraph 上下文 背景 材料 段落",
        "input 输入",
        "retrieved_contexts",
    ),
    "group": ("category subject topic 类别 主题 分组 科目",),
    "label": ("labels class 标签", "category 类别 分类"),
    "text": ("content sentence document body 文本 内容 正文 句子", "input 输入"),
    "output": ("outputs model_output prediction response completion generation reply 输出 模型输出", "回答"),
    "source": ("来源 出处", "url file filename"),
    "choices": ("options 选项",),
    "system": ("system_prompt system_message 系统提示 系统提示词",),
    "messages": ("conversations conversation",),
    "history": ("chat_history conversation_history",),
    "turns": (),
    "tools": ("functions",),
    "rubric": ("rubrics 评分标准",),
    "chosen": ("preferred_output",),
    "rejected": ("non_preferred_output",),
}
# Rows may be named or grouped by a column that has another role too.
_SHARED = ("id", "group")
# One letter away from these are ordinary headers, such as "message", "turn" and "tool".
_NO_SPELLING_CHECK = ("messages", "history", "turns", "tools")
_REMARK = re.compile(r"(?<=.)[(（][^()（）]*[)）]\W*$")


@lru_cache(maxsize=1024)
def fold(header: str) -> str:
    """A header without its case, spacing, punctuation and a closing remark in brackets."""
    plain = unicodedata.normalize("NFKC", header[:200]).casefold()
    return re.sub(r"[\W_]+", "", _REMARK.sub("", plain)) or plain.strip()


_SYNONYMS = {
    name: [{fold(each) for each in rank.split()} for rank in ranks] for name, ranks in _RANKS.items()
}
USUAL_HEADERS = frozenset(map(fold, _RANKS)).union(*(rank for ranks in _SYNONYMS.values() for rank in ranks))


def spellings(name: str) -> set[str]:
    """The folded headers that serve a role."""
    return {fold(name)}.union(*_SYNONYMS.get(name, ()))


@dataclass
class Columns:
    """The outcome of matching: a header, or None, for each wanted role."""

    found: dict[str, str | None] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    """Why a role has no clear header. It is an error only for a caller that reads that column."""
    groups: dict[str, str] = field(default_factory=dict)
    """Maps each spelling of a group to its usual one."""
    semicolon_lists: Collection[str] = ()
    """The roles whose cells list several answers between semicolons."""
    typed: bool = False
    """Whether the file's format has lists of its own, as JSON does and CSV does not."""

    def header(self, name: str) -> str | None:
        if name in self.doubts:
            raise InputError(self.doubts[name])
        return self.found.get(name, name)


@dataclass(frozen=True)
class ColumnMatcher:
    """Matches roles to a table's headers, with the user's mapping and a look at the cells."""

    table: str
    header: Sequence[str]
    rows: Sequence[Mapping[str, Any]]
    mapping: Mapping[str, str]
    reserved: Collection[str]
    mapping_flag: str | None

    def match(
        self,
        required: Sequence[str],
        optional: Sequence[str],
        synonyms: Mapping[str, Sequence[str]],
        also: Sequence[str] = (),
        spelling: bool = True,
    ) -> Columns:
        """The user's mapping goes first, then exact names, then synonyms, with required roles first.

        The roles in `also` are optional, and an unclear one is an error only once it is read. With
        `spelling`, a header that is one typo from an optional role is an error, which offers to ignore it.
        """
        columns = Columns({name: self._mapped(name, to) for name, to in self.mapping.items()})
        taken = {to for name, to in columns.found.items() if name not in _SHARED}
        free = {each: folded for each, folded in self.candidates.items() if each not in taken}
        others = [name for name in dict.fromkeys((*optional, *also)) if name not in required]
        # An empty column serves a role only if no filled one does.
        empty = {each: free.pop(each) for each in self._empty if each in free}
        for headers in (free, empty):
            for name, usual in _in_order_of_preference(required, others, synonyms):
                if name not in columns.found and name not in columns.doubts:
                    self._serve(name, usual, headers, columns)

        # "Option A" beside "Option B" is one of a series, and no misspelling of "options".
        stems = Counter(folded[:-1] for folded in self.candidates.values())
        strange = [
            each
            for each, folded in (free | empty).items()
            if folded not in USUAL_HEADERS and stems[folded[:-1]] == 1
        ]
        for name in required:
            if not columns.found.get(name) and name not in columns.doubts:
                unserved = [each for each in (*required, *others) if not columns.found.get(each)]
                columns.doubts[name] = self._missing(name, strange, unserved)
        for name in others:
            if name not in columns.found and name not in columns.doubts:
                columns.found[name] = None
                if spelling and name not in _NO_SPELLING_CHECK and (slip := _misspelling(name, strange)):
                    columns.doubts[name] = (
                        f'{self.table} has a column "{slip}", which looks like a misspelling. Use it with '
                        f"{self.advice({name: slip})}, or ignore it with {self.advice({name: ''})}."
                    )
        if required:
            self._check_mapped_names([*required, *others])
        for name in (*required, *optional):
            columns.header(name)
        return columns

    def values(self, header: str) -> Iterator[Any]:
        if "." in header:
            return (cell_at(cells, header) for cells in self.rows)
        return (cells.get(header) for cells in self.rows)

    def parsed_values(self, header: str) -> Iterator[Any]:
        return (parsed(each, f'{self.table}, under "{header}",') for each in self.values(header))

    def same(self, first: str, second: str) -> bool:
        pairs = zip(self.values(first), self.values(second), strict=True)
        return all(clean_text(one) == clean_text(other) for one, other in pairs)

    def advice(self, roles: Mapping[str, str]) -> str:
        """The option to type for these roles. It repeats the user's own mapping, which it replaces."""
        if self.mapping_flag is None:
            renamed = (
                f'"{header}" renamed to "{name}"' if header else "that column renamed"
                for name, header in roles.items()
            )
            return " and ".join(renamed)
        mapping = {**self.mapping, **roles}
        flag, _, prefix = self.mapping_flag.rpartition(" ")
        if any(re.search("[,，]", header) or not header.isprintable() for header in mapping.values()):
            argument = prefix + json.dumps(mapping, ensure_ascii=False)
        else:
            argument = prefix + ",".join(f"{name}={header}" for name, header in mapping.items())
        if re.search(r"[^\w=,.-]", argument):
            # Double quotes also work on Windows, but a POSIX shell still expands some characters in them.
            argument = shlex.quote(argument) if re.search(r'["$`\\!]', argument) else f'"{argument}"'
        return f"{flag} {argument}"

    def ambiguous(self, name: str, headers: Sequence[str]) -> str:
        options = " or ".join(self.advice({name: each}) for each in headers[:4])
        return (
            f"{self.table} has {len(headers)} columns that could be {name}: {listing(headers)}. "
            f"Choose one with {options}."
        )

    def lists_with_semicolons(self, header: str) -> bool:
        """Whether the header is a plural such as "Correct Answers", and most cells are lists of that kind."""
        if not re.search(r"answers$|aliases$|alternatives$", fold(header)):
            return False
        texts = [text for each in self.values(header) if isinstance(each, str) and (text := each.strip())]
        lists = sum(
            bool(re.search(r"[;；].", text)) and "\n" not in text and text[-1] not in ";.。" for text in texts
        )
        return 2 * lists > len(texts)

    @cached_property
    def candidates(self) -> dict[str, str]:
        """Each column that may serve a role, with its folded name.

        An object that wraps the question, as in {"question": {"stem": ...}}, gives its fields.
        """
        found: dict[str, str] = {}
        for header in self.header:
            if header not in self.reserved:
                found |= self._wrapped_fields(header) or {header: fold(header)}
        return found

    @cached_property
    def _empty(self) -> list[str]:
        return [each for each in self.candidates if all(map(is_blank, self.values(each)))]

    def _wrapped_fields(self, header: str) -> dict[str, str]:
        asks = spellings("question")
        if fold(header) not in {*asks, "item"} or header in self.mapping.values():
            return {}
        first = next((each for each in self.parsed_values(header) if not is_blank(each)), None)
        if not isinstance(first, dict):
            return {}
        fields = {f"{header}.{key}": fold(key) for key in first}
        if fold(header) == "question":
            fields = {path: "question" if key in ("stem", "text") else key for path, key in fields.items()}
        return fields if {*asks, "messages"} & set(fields.values()) else {}

    def _serve(self, name: str, usual: Collection[str], free: dict[str, str], columns: Columns) -> None:
        fits = [each for each, folded in free.items() if folded in usual]
        # "Answer (model)" is no more likely to be the expected answer than a weaker synonym beside it.
        if len(fits) == 1 and _REMARK.search(fits[0]):
            fits = [each for each, folded in free.items() if folded in {*usual, *spellings(name)}]
        if name == "group":
            fits = [each for each in fits if self._groups_rows(each)]
        if any(_REMARK.search(each) or not self.same(fits[0], each) for each in fits[1:]):
            columns.doubts[name] = self.ambiguous(name, fits)
        elif fits:
            columns.found[name] = fits[0]
            del free[fits[0]]

    def _groups_rows(self, header: str) -> bool:
        """A column of nearly all distinct values, such as e-mail subjects, is no group."""
        filled = [text for each in self.values(header) if (text := clean_text(each))]
        # A short sheet may well have one row in each group, if its header says so in that very word.
        fewest = 20 if fold(header) == "group" else 3
        return len(filled) < fewest or len(set(map(label_key, set(filled)))) <= 0.8 * len(filled)

    def _missing(self, name: str, strange: Sequence[str], unserved: Sequence[str]) -> str:
        problem = f"{self.table} has no {name} column (found: {listing(self.header)})."
        if slip := _misspelling(name, strange):
            return f'{problem} Rename "{slip}" to "{name}".'
        if self.reserved and name not in ("question", "text"):
            problem += f" The column {listing(list(self.reserved))} holds the answers being scored."
        if name in (likely := _named_by_last_word(unserved, strange)):
            return f"{problem} If these are the right columns, try again with {self.advice(likely)}."
        if USUAL_HEADERS.isdisjoint(self.candidates.values()) and not self.mapping:
            problem += " If its first row is data, add a header row."
        mapped = f", or choose one with {self.advice({name: 'HEADER'})}" if self.mapping_flag else ""
        return f'{problem} Name a column "{name}"{mapped}.'

    def _mapped(self, name: str, to: str) -> str | None:
        """Mapping a role to "" says that the table has no such column."""
        if not to:
            return None
        header = self._header_named(name, to)
        if header in self.reserved and name not in (*_SHARED, "output"):
            raise InputError(
                f'The column "{header}" of {self.table} holds the answers being scored, so it can\'t also be '
                f"{name}. Map {name} to another column, or score the model `reference`."
            )
        return header

    def _header_named(self, name: str, to: str) -> str:
        if to in self.header:
            return to
        if len(fits := [each for each in self.header if fold(each) == fold(to)]) == 1:
            return fits[0]
        if "." in to and any(each is not None for each in self.values(to)):
            return to
        if name in self.header and fold(to) in USUAL_HEADERS:
            raise InputError(
                f"The column mapping for {self.table} is the wrong way round. Write {to}={name}."
            )
        known = [*self.header, *self._nested_fields()]
        guess = nearest(to, known)
        advice = f'Did you mean "{guess}"?' if guess else "Map it to one of those."
        raise InputError(
            f'{self.table} has no column "{to}" to use as {name} (found: {listing(known)}). {advice}'
        )

    def _nested_fields(self) -> list[str]:
        cells = self.rows[0].items() if self.rows else ()
        return [f"{header}.{key}" for header, cell in cells if isinstance(cell, dict) for key in cell]

    def _check_mapped_names(self, wanted: Sequence[str]) -> None:
        """A mapping may hold roles that this caller doesn't read, but not a near miss of one that it does."""
        for key in self.mapping:
            if key in wanted or key in _RANKS:
                continue
            for name in wanted:
                if name not in self.mapping and (fold(key) in spellings(name) or _misspelling(name, [key])):
                    raise InputError(
                        f'The column mapping for {self.table} names "{key}". Write "{name}" instead.'
                    )


def _in_order_of_preference(
    required: Sequence[str], others: Sequence[str], synonyms: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, set[str]]]:
    for name in (*required, *others):
        yield name, {fold(name)}
    for names in (required, others):
        for rank in range(max(map(len, _SYNONYMS.values()))):
            for name in names:
                for usual in _SYNONYMS.get(name, [])[rank : rank + 1]:
                    yield name, usual
        for name in names:
            yield name, set(map(fold, synonyms.get(name, ())))


def _named_by_last_word(roles: Sequence[str], headers: Sequence[str]) -> dict[str, str]:
    """Headers such as "Customer question". They are only suggested: "Bot answer" is no reference."""
    found: dict[str, str] = {}
    for name in roles:
        fits = [each for each in headers if fold(re.split(r"[\s_-]", each)[-1]) in spellings(name)]
        if len(fits) == 1 and fits[0] not in found.values():
            found[name] = fits[0]
    return found


def _misspelling(name: str, headers: Iterable[str]) -> str | None:
    """A header about one typo away from the role's name or from a long synonym of it."""
    singular = {each for each in spellings(name) if each[:-1] not in spellings(name)}
    long = [each for each in singular if len(each) >= (5 if each == fold(name) else 6)]
    for header in headers:
        folded = fold(header)
        if folded.isalpha() and any(
            folded[0] == each[0]
            and abs(len(folded) - len(each)) <= 1
            and SequenceMatcher(None, folded, each).ratio() >= 0.8
            for each in long
        ):
            return header
    return None


def listing(headers: Sequence[str]) -> str:
    shown = [each[:40] if each.isprintable() else repr(each[:40]) for each in headers[:20]]
    return ", ".join(shown + ["..."] * (len(headers) > 20))
