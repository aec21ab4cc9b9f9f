"""Downloads of models and data sets from the Hugging Face hub, and the revision that a download holds.

Every failure is an `InputError` that says what to do. The hub's client is imported only on use.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from harness.errors import InputError, one_line
from harness.files import replacing

__all__ = [
    "HubError",
    "assets_folder",
    "cached_file",
    "download",
    "download_file",
    "is_cached",
    "is_repo_id",
    "list_files",
    "revision_of",
]

RepoType = Literal["model", "dataset"]

_TIMEOUT_SECONDS = 15


class HubError(InputError):
    """A download failed."""


def is_repo_id(name: str) -> bool:
    """Whether a name is no path here, and has the form `owner/name` or `name`."""
    return bool(re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name)) and not Path(name).exists()


def is_cached(repo: str) -> bool:
    """Whether any file of a model was ever downloaded."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}").is_dir()


def cached_file(repo: str, file: str, revision: str | None = None) -> Path | None:
    """A model's file if it is in the cache. This never uses the network."""
    from huggingface_hub import try_to_load_from_cache

    with _explained(repo, "model"):
        found = try_to_load_from_cache(repo, file, revision=revision)
    return Path(found) if isinstance(found, str) else None


def download(repo: str, *patterns: str, revision: str | None = None, repo_type: RepoType = "model") -> Path:
    """The snapshot folder, with the files that match the glob patterns.

    Subfolders are searched only if a pattern has a slash. To add files to the same snapshot, call again
    with `revision=revision_of(folder)`.
    """
    from huggingface_hub import snapshot_download

    ignored = None if any("/" in pattern for pattern in patterns) else "*/*"
    with _explained(repo, repo_type):
        folder = snapshot_download(
            repo, repo_type=repo_type, revision=revision, allow_patterns=[*patterns], ignore_patterns=ignored
        )
    return Path(folder)


def download_file(
    repo: str, file: str, *, revision: str | None = None, repo_type: RepoType = "model"
) -> Path:
    from huggingface_hub import hf_hub_download

    with _explained(repo, repo_type):
        return Path(hf_hub_download(repo, file, repo_type=repo_type, revision=revision or None))


def list_files(dataset: str, revision: str | None = None) -> tuple[str, dict[str, int]]:
    """A data set's commit and its files' sizes. They are remembered, so that it opens again offline.

    The files that happen to be in the cache would not do: they may be another split, or half of this one.
    """
    from huggingface_hub import HfApi
    from huggingface_hub.errors import RepositoryNotFoundError

    remembered = assets_folder("files-v1", f"{dataset}@{revision or ''}") / "files.json"
    with _explained(dataset, "dataset"):
        try:
            info = HfApi().dataset_info(
                dataset, revision=revision or None, files_metadata=True, timeout=_TIMEOUT_SECONDS
            )
        except Exception as error:
            if isinstance(error, RepositoryNotFoundError) or not remembered.exists():
                raise
            commit, sizes = json.loads(remembered.read_bytes())
            return commit, sizes
    listing = str(info.sha), {file.rfilename: file.size or 0 for file in info.siblings or ()}
    with suppress(OSError), replacing(remembered) as file:
        file.write(json.dumps(listing).encode())
    return listing


def revision_of(path: Path) -> str | None:
    """The commit that a downloaded file or folder is from. None for a path outside the hub's cache."""
    found = re.search(r"/(?:models|datasets)--[^/]+/snapshots/([0-9a-f]{40})(?:/|$)", path.as_posix())
    return found[1] if found else None


def assets_folder(namespace: str, name: str) -> Path:
    """A folder beside the hub's cache, for what we derive from downloads."""
    from huggingface_hub import cached_assets_path, constants

    return Path(cached_assets_path("domain-harness", namespace, name, assets_dir=constants.HF_ASSETS_CACHE))


@contextmanager
def _explained(repo: str, repo_type: RepoType) -> Iterator[None]:
    from huggingface_hub import errors

    name = f"hf:{repo}" if repo_type == "dataset" else repo
    try:
        yield
    except errors.GatedRepoError as error:
        raise HubError(f'{name} is gated. Accept its terms on the hub, then run "hf auth login".') from error
    except errors.RevisionNotFoundError as error:
        raise HubError(f"{name} has no such revision on the hub. Name a branch, tag or commit.") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise HubError(
            f"{name} is neither a folder nor a {repo_type} on the hub. "
            'Check the name; if it is private, run "hf auth login".'
        ) from error
    # The client lets through the errors of whichever HTTP library its version is built on.
    except Exception as error:
        cause = one_line(error).partition(". ")[0]
        raise HubError(
            f"Can't get {name} from the hub ({cause}). Check the name and the connection, "
            "or give a local copy."
        ) from error
