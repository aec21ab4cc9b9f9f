"""The Ray actor that holds one copy of a model. It writes no file of the run."""

import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness import Contestant, InputError, Loads, Model, Request, Result, load_plugin
from harness.runner import open_contestant


@dataclass(frozen=True)
class WorkerConfig:
    """What a worker needs to open the driver's model."""

    contestant: Contestant
    fingerprint: str
    folder: Path
    plugins: Sequence[Path]


class Worker:
    def __init__(self, config: WorkerConfig) -> None:
        self._config = config

    @cached_property
    def _model(self) -> Model:
        """Opened on first use, so that a worker that Ray restarts elsewhere is checked there too."""
        config, where = self._config, f"The Ray worker on {socket.gethostname()}"
        with suppress(OSError):
            os.chdir(config.folder)
        try:
            for path in config.plugins:
                load_plugin(path)
            opened, model = open_contestant(config.contestant)
        except (InputError, OSError) as error:
            raise InputError(
                f"{where} can't open {config.contestant.spec}; put it at the same path on every node. {error}"
            ) from None
        if opened.fingerprint != config.fingerprint:
            raise InputError(
                f"{where} has another {config.contestant.spec} than this machine. "
                "Give every node the same files and the same version of harness."
            )
        return model

    def load(self) -> None:
        if isinstance(self._model, Loads):
            self._model.load()

    def answer(self, positions: Sequence[int], requests: Sequence[Request]) -> list[tuple[int, Result]]:
        self.load()
        return [(positions[index], result) for index, result in self._model.answer(requests)]
