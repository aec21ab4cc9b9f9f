"""Finds plugins, and what they register. A broken one is named and left out, and the rest work."""

import importlib.util
import logging
import pkgutil
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from harness.errors import InputError, one_line, unknown
from harness.hooks import API_VERSION, Hooks

log = logging.getLogger(__name__)

DISTRIBUTION = "domain-harness"
KINDS = ("tasks", "adapters", "scorers", "formulas", "trainers", "commands", "functions", "eval_options")
_HOOKS = [name for name in vars(Hooks) if name.startswith("harness_")]


@dataclass(frozen=True)
class Entry:
    """Something registered, and the distribution and version that it comes from."""

    name: str
    target: Any
    origin: str

    def load(self) -> Any:
        if not isinstance(self.target, str):
            return self.target
        try:
            return pkgutil.resolve_name(self.target)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f'"{self.name}" from {self.origin} failed to import ({one_line(error)}). Fix or reinstall it.'
            ) from error


class Registry:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self.files: list[Path] = []
        self._plugins = pluggy.PluginManager("harness")
        self._plugins.add_hookspecs(Hooks)
        self._origins: dict[int, str] = {}
        self._entries: dict[str, dict[str, list[Entry]]] = {kind: {} for kind in KINDS}

    def add(self, plugin: object, origin: str) -> None:
        """Register a module or object with hook implementations: all of it, or nothing."""
        if (version := getattr(plugin, "HARNESS_API", API_VERSION)) != API_VERSION:
            raise InputError(
                f"Plugin {origin} is written for plugin API {version}, and this harness has {API_VERSION}. "
                "Install releases that match."
            )
        for name in dir(plugin):
            marked = self._plugins.parse_hookimpl_opts(plugin, name)
            if marked is not None and (marked.get("specname") or name) not in _HOOKS:
                raise unknown("hook", name, _HOOKS, f"plugin {origin}")
            if marked is None and name in _HOOKS and callable(getattr(plugin, name)):
                raise InputError(f"{name} in plugin {origin} is not marked. Put @harness.hookimpl above it.")
        try:
            self._plugins.register(plugin, f"{origin} {id(plugin)}")
            found = [
                (kind, Entry(name, target, origin))
                for kind in KINDS
                for hook in getattr(self._plugins.hook, f"harness_{kind}").get_hookimpls()
                if hook.plugin is plugin
                for name, target in hook.function().items()
            ]
        except Exception as error:
            self._plugins.set_blocked(f"{origin} {id(plugin)}")
            raise InputError(f"A hook of plugin {origin} failed ({one_line(error)}). Fix it.") from error
        self._origins[id(plugin)] = origin
        for kind, entry in found:
            self._entries[kind].setdefault(entry.name, []).append(entry)

    def add_installed(self) -> None:
        for point in entry_points(group="harness"):
            origin = _origin(point.dist)
            try:
                self.add(Entry(point.name, point.value, origin).load(), origin)
            except InputError as error:
                self.problems.append(str(error))
                log.warning("%s", error)

    def entries(self, kind: str) -> Mapping[str, list[Entry]]:
        """Every entry of a kind by name. A name with several can't be used."""
        return self._entries[kind]

    def entry(self, kind: str, name: str) -> Entry:
        noun = kind.removesuffix("s")
        found = self._entries[kind].get(name)
        if not found:
            raise unknown(noun, name, self._entries[kind])
        if len(found) > 1:
            origins = " and ".join(entry.origin for entry in found)
            raise InputError(f'{origins} both register the {noun} "{name}". Rename or remove one of them.')
        return found[0]

    def load(self, kind: str, name: str) -> Any:
        return self.entry(kind, name).load()

    def resolve_tasks(self, name: str) -> list[Entry]:
        """What the first plugin that knows a file or an unregistered name takes it to stand for."""
        for hook in reversed(self._plugins.hook.harness_resolve_task.get_hookimpls()):
            found: Any = hook.function(name)
            if found:
                origin = self._origins[id(hook.plugin)]
                return [Entry(each, target, origin) for each, target in found.items()]
        return []


@cache
def _origin(distribution: Any) -> str:
    metadata = distribution.metadata
    return f"{metadata['Name']} {metadata['Version']}"


_made: list[Registry] = []
_making = threading.RLock()


def registry() -> Registry:
    """This process's plugins: the installed ones, and any that `load_plugin` adds."""
    with _making:
        if not _made:
            # It is listed before it is filled, since a plugin may look into it while being imported.
            _made.append(Registry())
            _made[0].add_installed()
        return _made[0]


def load_plugin(path: str | Path) -> None:
    """Register a Python file as a plugin, as `--plugin` does."""
    from harness.files import digest, fingerprint

    path = Path(path).expanduser().resolve()
    if path in registry().files:
        return
    spec = importlib.util.spec_from_file_location(f"harness_plugin_{fingerprint(str(path))}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"The plugin {path} is not a Python file. Give the path of a .py file.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise InputError(f"Plugin {path.name} failed to import ({one_line(error)}). Fix it.") from error
    registry().add(module, f"{path.name} {digest(path)[:8]}")
    registry().files.append(path)
