"""A table as the user names it, and its rows as a task wants them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.errors import InputError
from harness.tables.cells import clean_text, is_blank, usual_spellings
from harness.tables.columns import USUAL_HEADERS, ColumnMatcher, Columns, fold, listing
from harness.tables.formats import read_file
from harness.tables.in_memory import read_objects
from harness.tables.limits import check_shape
from harness.tables.records import Records
from harness.tables.row import Row, cells_under
from harness.tables.sources import Located, data_path, locate

if TYPE_CHECKING:
    from harness.tables.template import PromptTemplate


@dataclass(frozen=True)
class Table:
    """Names a table. A file is not read until its rows are asked for, and then only once."""

    source: Any
    """A file, WORKBOOK:SHEET, bundled:NAME, or a folder or hf:NAME followed by [:CONFIG][:SPLIT].
    Or a list of dicts, a pandas DataFrame or a `datasets.Dataset`, which is copied."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Maps a role, such as "question", to a header or a nested field. "" means no such column."""
    template: str | None = None
    """Sandboxed Jinja over a row's cells. Its result is the column "question"."""
    sheet: str | None = None
    split: str | None = None
    """The split of a dataset whose source names none. By default test, else validation, else train."""
    encoding: str | None = None
    """The encoding of a text file that is not in Unicode."""
    reserved: tuple[str, ...] = ()
    """The headers of columns that hold the answers being scored, and so serve no other role."""
    mapping_flag: str | None = "-T columns="
    """How the user types `columns`, for the advice in errors. With None they advise renaming a column."""

    def __post_init__(self) -> None:
        if isinstance(self.source, PathLike):
            object.__setattr__(self, "source", Path(self.source))
        elif not isinstance(self.source, str | Records):
            object.__setattr__(self, "source", read_objects(self.source))

    @property
    def name(self) -> str:
        """A short name to display, with no folders in it."""
        typed = str(self.source)
        return typed if self.path is None or typed.startswith("bundled:") else Path(typed).name or typed

    @property
    def path(self) -> Path | None:
        """The local path that the source names. None for rows in memory and for a dataset on the hub."""
        if isinstance(self.source, Records):
            return None
        path = data_path(str(self.source).removeprefix("hf:"))
        return None if str(self.source).startswith("hf:") and not path.exists() else path

    def files(self) -> list[Path]:
        """The local files that hold the table, fetched if they are on the hub."""
        return list(self._located.files.values())

    def header(self) -> list[str]:
        return list(self._parts[0].header)

    def column(self, name: str, synonyms: Sequence[str] = ()) -> str | None:
        """The header that would serve a role, for callers that choose between layouts."""
        if name == "question" and self.template is not None:
            return name
        return self.matcher.match((), [name], {name: synonyms}, spelling=False).header(name)

    def used_columns(self) -> set[str]:
        """The columns and nested fields that served a role or a template when rows were last read."""
        return set(self._roles.values())

    def unused_columns(self) -> list[str]:
        """The columns that served no role, and no template, when rows were last read."""
        used = {part for header in self.used_columns() for part in (header, header.partition(".")[0])}
        return [header for header in self.header() if header not in used and header not in self.reserved]

    def column_roles(self) -> str:
        """One line on which column served which role when rows were last read, or "" if none were."""
        if not self._roles:
            return ""
        roles = ", ".join(f'{name} = "{header[:40]}"' for name, header in self._roles.items())
        unused = self.unused_columns()
        return f"Columns of {self.name}: {roles}." + (f" Not used: {listing(unused)}." if unused else "")

    def rows(
        self,
        *required: str,
        optional: Sequence[str] = (),
        may_be_blank: Sequence[str] = (),
        synonyms: Mapping[str, Sequence[str]] = {},
        keep_blank_rows: bool = False,
        repeated_ids: bool = False,
    ) -> list[Row]:
        """The data rows, checked.

        Args:
            required: Columns that must exist, and be filled in every row.
            optional: Columns that may be absent, as `id` and `group` always may.
            may_be_blank: Those of the required columns that need only exist.
            synonyms: The caller's own headers for a name, tried after the usual ones.
            keep_blank_rows: For rows that are matched by order. A blank row counts as one, unless another
                column is filled in every other row and so shows it to be a mere gap.
            repeated_ids: Lets several rows share an id, as the ratings of one item do.
        """
        template = self._template
        given = [name for name in required if template is None or name != "question"]
        columns = self.matcher.match(given, [*optional, *may_be_blank], synonyms, also=("id", "group"))
        columns.typed = self._parts[0].typed
        spared = {columns.header(name) for name in may_be_blank}
        found = self._cells(keep_blank_rows and not self._marks_its_rows(spared))
        rows = [Row(str(place), where, cells, columns) for place, (where, cells) in enumerate(found, 1)]
        if not rows:
            raise InputError(f"{self._located.name} has no rows. Add at least one below the header.")
        if columns.header("id") and not all(map(is_blank, ids := cells_under(rows, "id"))):
            _check_filled(rows, "id", columns)
            for row, each in zip(rows, ids, strict=True):
                row.id = clean_text(each)
            if not repeated_ids:
                _check_unique(rows, self.matcher.advice({"id": ""}))
        if group := columns.found.get("group"):
            columns.groups = usual_spellings(self.matcher.values(group))
        if (answers := columns.found.get("expected")) and self.matcher.lists_with_semicolons(answers):
            columns.semicolon_lists = {"expected"}
        wanted = dict.fromkeys((*given, *optional, "id", "group"))
        self._roles.clear()
        self._roles.update({name: header for name in wanted if (header := columns.found.get(name))})
        filled = [name for name in required if name not in may_be_blank]
        if template is not None:
            rows = self._rendered(template, rows, columns, filled)
        for name in filled:
            _check_filled(rows, name, columns)
        return rows

    @cached_property
    def matcher(self) -> ColumnMatcher:
        """For readers of particular layouts: each column's values, and the wording of advice."""
        if not self.header():
            raise InputError(f"{self._located.name} has no rows. Add at least one.")
        rows = [cells for part in self._parts for cells in part.rows]
        name = self._parts[0].name
        return ColumnMatcher(name, self.header(), rows, self.columns, self.reserved, self.mapping_flag)

    @cached_property
    def _roles(self) -> dict[str, str]:
        return {}

    @cached_property
    def _located(self) -> Located:
        if isinstance(self.source, Records):
            return Located(self.name, {})
        return locate(self.source, self.split)

    @cached_property
    def _parts(self) -> list[Records]:
        if isinstance(self.source, Records):
            return [self.source]
        known = USUAL_HEADERS | {fold(header) for header in self.columns.values() if header}
        parts: list[Records] = []
        for name, path in self._located.files.items():
            parts.append(read_file(path, name, known, self._located.sheet or self.sheet, self.encoding))
            check_shape(self._located.name, rows=sum(len(part.rows) for part in parts))
            if set(parts[-1].header) != set(parts[0].header):
                raise InputError(
                    f"{parts[0].name} and {name} have different columns. Name the one file to read."
                )
        return parts

    @cached_property
    def _template(self) -> "PromptTemplate | None":
        if self.template is None:
            return None
        from harness.tables.template import PromptTemplate

        return PromptTemplate(self.template)

    def _rendered(
        self, template: "PromptTemplate", rows: list[Row], columns: Columns, filled: Sequence[str]
    ) -> list[Row]:
        header = self.header()
        used = Columns({name: self._variable(name, columns) for name in template.variables})
        template.check(self._parts[0].name, header, used.found)
        seen = [replace(row, _columns=used) for row in rows]
        if "question" in filled and "question" in used.found:
            _check_filled(seen, "question", used)
        # What the template has put into the question must not be sent a second time.
        for name in ("context", "system", "history", "messages", "turns", "tools"):
            if name not in filled and columns.found.get(name) in used.found.values():
                columns.found[name] = None
                self._roles.pop(name, None)
        self._roles.update({f"{{{{ {name} }}}}": header for name, header in used.found.items() if header})
        return [
            row.with_values({"question": template.render(cells, header)})
            for row, cells in zip(rows, seen, strict=True)
        ]

    def _variable(self, name: str, columns: Columns) -> str | None:
        """A template may use any column, also one that serves another name."""
        if name in self.header() and name not in self.columns:
            return name
        try:
            return columns.found.get(name) or self.matcher.match((), [name], {}).header(name)
        except InputError:
            return None  # The fault is better told as the variable's than as the header's.

    def _marks_its_rows(self, spared: Collection[str | None]) -> bool:
        """Whether a column other than the spared ones is filled in every row that is not blank."""
        filled = [cells for _, cells in self._cells(keep_blank=False)]
        return any(
            all(_filled(cells.get(each)) for cells in filled) for each in self.header() if each not in spared
        )

    def _cells(self, keep_blank: bool) -> Iterator[tuple[str, dict[str, Any]]]:
        for part in self._parts:
            for number, cells in zip(part.numbers, part.rows, strict=True):
                if keep_blank or any(map(_filled, cells.values())):
                    yield f"{part.name} {part.unit} {number}", cells


def _filled(cell: Any) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def _check_filled(rows: list[Row], name: str, columns: Columns) -> None:
    if blank := [row for row, cell in zip(rows, cells_under(rows, name), strict=True) if is_blank(cell)]:
        count = f" ({len(blank):,} rows in all)" if len(blank) > 1 else ""
        header = columns.header(name) or name
        raise InputError(
            f'{blank[0].where} has nothing under "{header}"{count}. Fill it in or delete the row.'
        )


def _check_unique(rows: list[Row], by_position: str) -> None:
    first: dict[str, Row] = {}
    for row in rows:
        if (earlier := first.setdefault(row.id, row)) is not row:
            raise InputError(
                f"{row.where} repeats the id {row.id[:60]!r} of {earlier.where}. Give each row its own, "
                f"or number the rows with {by_position}."
            )
