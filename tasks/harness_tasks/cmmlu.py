"""CMMLU, with lm-eval's prompt, so that the scores equal lm-eval's."""

import logging
import zipfile
from collections.abc import Sequence
from pathlib import Path
from string import ascii_uppercase as LETTERS
from typing import Literal

from harness import Decoding, InputError, Item, Prompt, Table, Task
from harness.errors import unknown
from harness.files import digest, replacing
from harness.hub import assets_folder, download_file
from harness.tables import check_bytes, data_path, no_such_file
from harness_tasks.choices import Choices, read_keys
from harness_tasks.cmmlu_subjects import SUBJECTS, Subject
from harness_tasks.multiple_choice import ask_choice, ask_for_reply, choice_fields, with_letters

log = logging.getLogger(__name__)

HUB = Table("hf:haonan-li/cmmlu")
# The hub's copy holds its tables in this archive, beside a script that `datasets` no longer runs.
_ARCHIVE = "cmmlu_v1_0_1.zip"


def cmmlu(
    data: Table = HUB,
    subjects: Sequence[str] = (),
    per_subject: int | None = None,
    method: Literal["letters", "reply"] = "letters",
) -> Task:
    """The CMMLU benchmark: five-shot Chinese multiple choice in 67 subjects.

    Args:
        data: CMMLU's folder, with test/ and dev/, or a zip of it. By default it is downloaded.
        subjects: The subjects to run, such as agronomy,anatomy. By default, all.
        per_subject: Use the first N items of each subject.
        method: Compare the likelihood of the `letters`, or read the model's `reply`.
    """
    if per_subject is not None and per_subject < 1:
        raise InputError(f"The option per_subject is {per_subject}. Give 1 or more.")
    folder = _folder(str(data.source))
    present = sorted(file.stem for file in folder.glob("test/[!.]*.csv"))
    if not present:
        raise InputError(f"{data.source} holds no test/SUBJECT.csv. Give CMMLU's folder, with test and dev.")
    known = _subjects(folder, data.encoding)
    for name in subjects or present:
        if name not in present or name not in known:
            raise unknown("subject", name, known.keys() & present, str(data.source))
    if not subjects and len(present) < len(SUBJECTS):
        log.warning("%s holds %d of CMMLU's %d subjects.", data.source, len(present), len(SUBJECTS))
    items, examples = [], []
    for name in sorted(set(subjects)) or present:
        items += _items(folder / "test" / f"{name}.csv", known[name], data.encoding)[:per_subject]
        examples += _items(folder / "dev" / f"{name}.csv", known[name], data.encoding)
    return Task(
        items,
        ["choice"],
        {"macro": True},
        decoding=Decoding(max_tokens=64),
        requests=ask_for_reply if method == "reply" else ask_choice,
        shots=5,
        examples=examples,
        examples_by_group=True,
    )


def _items(file: Path, subject: Subject, encoding: str | None) -> list[Item]:
    rows = Table(file, encoding=encoding, mapping_flag=None).rows("question", *"ABCD", "expected")
    # lm-eval trims the question and leaves the choices as they are.
    all_choices = [[row.raw(letter) for letter in "ABCD"] for row in rows]
    instruction = f"以下是关于{subject.chinese}的单项选择题，请直接给出正确答案的选项。"
    tags = (subject.category, "China-specific") if subject.china_specific else (subject.category,)
    name, items = file.stem, list[Item]()
    rights = read_keys(rows, list(map(Choices, all_choices)), "letter", lettered=True)
    for row, choices, right in zip(rows, all_choices, rights, strict=True):
        if len(right) > 1:
            raise InputError(f"{row.where} has several right choices. Use --task multiple_choice for those.")
        question = row.raw("question").strip()
        prompt = Prompt(with_letters(question, choices), "", instruction, chat=False, cues=("", "\n答案："))
        fields = choice_fields(question, choices, right, lettered=True)
        items.append(Item(f"{name}-{len(items)}", prompt, (LETTERS[right[0]],), name, tags, **fields))
    return items


def _subjects(folder: Path, encoding: str | None) -> dict[str, Subject]:
    """A folder's own subjects.csv may add to the published ones."""
    if not (folder / "subjects.csv").is_file():
        return SUBJECTS
    rows = Table(folder / "subjects.csv", encoding=encoding, mapping_flag=None).rows(
        "subject", "name_zh", "category", "china_specific"
    )
    return SUBJECTS | {
        row.text("subject"): Subject(row.text("name_zh"), row.text("category"), row.flag("china_specific"))
        for row in rows
    }


def _folder(source: str) -> Path:
    place = data_path(source.removeprefix("hf:"))
    if not place.exists():
        if not source.startswith("hf:"):
            raise no_such_file(place)
        repo, _, revision = source.removeprefix("hf:").partition("@")
        place = download_file(repo, _ARCHIVE, revision=revision, repo_type="dataset")
    if (place / _ARCHIVE).is_file() and not (place / "test").is_dir():
        place /= _ARCHIVE
    return _unpacked(place) if zipfile.is_zipfile(place) else place


def _unpacked(archive: Path) -> Path:
    folder = assets_folder("cmmlu", digest(archive))
    try:
        with zipfile.ZipFile(archive) as packed:
            check_bytes(sum(member.file_size for member in packed.infolist()), archive.name)
            for member in map(Path, packed.namelist()):
                target = folder / member.parent.name / member.name
                if member.parent.name in ("test", "dev") and member.suffix == ".csv" and not target.exists():
                    with replacing(target) as file:
                        file.write(packed.read(member.as_posix()))
    except zipfile.BadZipFile as error:
        raise InputError(f"{archive} is damaged ({error}). Download it again.") from None
    return folder
