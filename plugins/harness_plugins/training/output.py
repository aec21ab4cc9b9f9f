"""The folder that training writes. A checkpoint or the final model appears there only once it is complete."""

import json
import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from harness import InputError
from harness.store import LINEAGE, Lineage, read_lineage, write_json, write_lineage
from harness_adapters.local import ADAPTER_CONFIG, checkpoints

_CONFIGS = (ADAPTER_CONFIG, "config.json")
_TRAINER_FILES = shutil.ignore_patterns(
    "*.pt", "*.pth", "trainer_state.json", "training_args.bin", "README.md", LINEAGE
)
_MODEL_FILES = (
    *(LINEAGE, *_CONFIGS, "generation_config.json"),
    *("adapter_model.*", "model*.safetensors*", "pytorch_model*"),
    *("tokenizer.*", "tokenizer_config.json", "vocab.*", "merges.txt", "chat_template.*"),
    *("special_tokens_map.json", "added_tokens.json"),
)


@dataclass(frozen=True)
class OutputFolder:
    folder: Path

    @property
    def work(self) -> Path:
        """Holds the plan, the rows and the latest snapshot with its optimizer, until the end."""
        return self.folder / ".unfinished"

    @property
    def lock(self) -> Path:
        return self.folder / ".lock"

    def checkpoints(self) -> list[Path]:
        return checkpoints(self.folder)

    def snapshot(self) -> Path | None:
        """Where an interrupted training resumes from."""
        return next((each for each in checkpoints(self.work)[::-1] if (each / LINEAGE).is_file()), None)

    def finished(self, plan: Lineage) -> Lineage | None:
        found = read_lineage(self.folder)
        whole = any((self.folder / name).is_file() for name in _CONFIGS)
        return found if found and whole and found.fingerprint == plan.fingerprint else None

    def check(self, plan: Lineage, overwrite: bool) -> None:
        """Refuse to write over anything but an earlier attempt at the same training, unless asked to."""
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{self.folder} is a file. Give --out a folder.")
        found = read_lineage(self.work) or read_lineage(self.folder)
        if overwrite or (found and found.fingerprint == plan.fingerprint):
            return
        advice = "Choose another --out, or add --overwrite to replace it."
        if found:
            raise InputError(
                f"{self.folder} holds a training that differs in its {_difference(found, plan)}. {advice}"
            )
        if self.checkpoints() or self._model_files():
            raise InputError(f"{self.folder} holds a model already. {advice}")

    def begin(self, plan: Lineage) -> None:
        begun = read_lineage(self.work)
        if not begun or begun.fingerprint != plan.fingerprint:
            for file in self._model_files():
                file.unlink()
            for folder in [*self.checkpoints(), *self.folder.glob(self.work.name)]:
                shutil.rmtree(folder)
            write_lineage(self.work, plan)

    def saved(self, lineage: Lineage, keep: bool) -> None:
        """Take over the snapshot that the trainer has written, and with `keep` make a checkpoint of it."""
        snapshot = self.work / f"checkpoint-{lineage.step}"
        if (config := snapshot / ADAPTER_CONFIG).is_file():
            base = {"base_model_name_or_path": lineage.parent.spec, "revision": lineage.parent.revision}
            write_json(config, json.loads(config.read_bytes()) | base)
        if keep:
            draft, checkpoint = self.work / "draft", self.folder / snapshot.name
            for folder in filter(Path.exists, (draft, checkpoint)):
                shutil.rmtree(folder)
            shutil.copytree(snapshot, draft, ignore=_TRAINER_FILES)
            write_lineage(draft, _seen_from(checkpoint, lineage))
            draft.rename(checkpoint)
        write_lineage(snapshot, lineage)
        for older in set(checkpoints(self.work)) - {snapshot}:
            shutil.rmtree(older)

    def finish(self, lineage: Lineage) -> None:
        """Make the checkpoint of the lineage's step the output's own model."""
        checkpoint = self.folder / f"checkpoint-{lineage.step}"
        last = shutil.ignore_patterns(LINEAGE, *_CONFIGS)
        shutil.copytree(checkpoint, self.folder, ignore=last, dirs_exist_ok=True)
        # Without its configuration the folder does not load, so it is never taken for a model too early.
        write_lineage(self.folder, _seen_from(self.folder, lineage))
        for config in filter(Path.is_file, (checkpoint / name for name in _CONFIGS)):
            Path(shutil.copy(config, self.work)).replace(self.folder / config.name)
        shutil.rmtree(self.work)

    def _model_files(self) -> list[Path]:
        found = (file for pattern in _MODEL_FILES for file in self.folder.glob(pattern) if file.is_file())
        return list(dict.fromkeys(found))


def _seen_from(folder: Path, lineage: Lineage) -> Lineage:
    """With the ways from a model's folder to its parent and to the working folder, where there are any."""

    def way_to(path: Path) -> str:
        start = folder.resolve()
        return Path(os.path.relpath(path, start)).as_posix() if path.anchor == start.anchor else ""

    parent = replace(lineage.parent, relative=way_to(Path(lineage.parent.spec)))
    return replace(lineage, parent=parent, working_folder=way_to(Path.cwd()))


def _difference(found: Lineage, plan: Lineage) -> str:
    if found.method != plan.method:
        return f"method ({found.method})"
    if plan.settings.keys() - found.settings.keys():
        return "version of harness or of the trainer"
    changed = [name for name, value in plan.settings.items() if found.settings.get(name) != value]
    if changed:
        return f"settings ({changed[0]} was {json.dumps(found.settings.get(changed[0]))[:60]})"
    same_rows = [each.fingerprint for each in found.data] == [each.fingerprint for each in plan.data]
    return "parent" if same_rows else "data"
