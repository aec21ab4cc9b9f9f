"""Fetches the table files of a dataset on the Hugging Face hub.

They are read by our own readers, because `datasets` guesses types, and turns 007 into 7 and NA into nothing.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from huggingface_hub import HfApi, cached_assets_path, constants, hf_hub_download
from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError

from harness.errors import InputError, one_line
from harness.files import replacing
from harness.tables.layout import choose_files
from harness.tables.limits import check_bytes
from harness.tables.text import read_text

_PATIENCE_SECONDS = 15


def download(repo: str, picks: Sequence[str], split: str | None) -> dict[str, Path]:
    """The chosen files by their paths in the dataset. `repo` may end in @REVISION."""
    name = f"hf:{repo}"
    repo, _, revision = repo.partition("@")
    try:
        commit, sizes = _listing(repo, revision)

        def fetch(file: str) -> Path:
            return Path(hf_hub_download(repo, file, repo_type="dataset", revision=commit))

        card = read_text(fetch("README.md")) if "README.md" in sizes else ""
        files = choose_files(name, list(sizes), card, picks, split)
        check_bytes(sum(sizes[file] for file in files), name)
        return {file: fetch(file) for file in files}
    except InputError:
        raise
    except GatedRepoError:
        raise InputError(f'{name} is gated. Accept its terms on the hub, then run "hf auth login".') from None
    except (RepositoryNotFoundError, HFValidationError):
        raise InputError(
            f"{name} is neither a folder nor a dataset on the hub. "
            'Check the name; if it is private, run "hf auth login".'
        ) from None
    except Exception as error:  # The hub's client lets through the errors of whichever HTTP library it uses.
        raise InputError(
            f"Can't get {name} from the hub ({one_line(error)}). Check the connection, or give a local copy."
        ) from None


def _listing(repo: str, revision: str) -> tuple[str, dict[str, int]]:
    """The dataset's commit and its files' sizes, remembered so that one fetched before opens offline.

    The files that happen to be in the cache would not do: they may be another split, or half of this one.
    """
    note = (
        cached_assets_path(
            "domain-harness", "files-v1", f"{repo}@{revision}", assets_dir=constants.HF_ASSETS_CACHE
        )
        / "files.json"
    )
    try:
        info = HfApi().dataset_info(
            repo, revision=revision or None, files_metadata=True, timeout=_PATIENCE_SECONDS
        )
    except Exception as error:
        if isinstance(error, RepositoryNotFoundError) or not note.exists():
            raise
        commit, sizes = json.loads(note.read_bytes())
        return commit, sizes
    listing = str(info.sha), {file.rfilename: file.size or 0 for file in info.siblings or ()}
    with suppress(OSError), replacing(note) as stored:
        stored.write(json.dumps(listing).encode())
    return listing
