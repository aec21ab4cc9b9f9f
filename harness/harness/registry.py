"""Finds plugins, and what they register. A broken one is named and left out, and the rest work."""

import importlib.util
import inspect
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
from harness.hooks import API_VERSION, Hooks, decorated

log = logging.getLogger(__name__)

DISTRIBUTION = "domain-harness"
PYTHON = "Python"
"""The origin of what is given as an object, or decorated outside any plugin."""
_FILE_MODULE = "harness_plugin_"
KINDS = ("tasks", "adapters", "scorers", "formulas", "trainers", "commands", "functions", "eval_options")
_LISTED = ("tasks", "adapters", "scorers", "trainers")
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

    def code_digest(self) -> str:
        """A hash of the file that defines it, or in a notebook, of its own code."""
        from harness.files import code_fingerprint, digest

        source = getattr(inspect.getmodule(self.load()), "__file__", None)
        return digest(Path(source)) if source and Path(source).is_file() else code_fingerprint(self.load())


class Registry:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self.files: list[Path] = []
        self._plugins = pluggy.PluginManager("harness")
        self._plugins.add_hookspecs(Hooks)
        self._origins: dict[int, str] = {}
        self._modules: dict[str, str | None] = {}
        """The origin of each plugin's module, or None where it failed to load."""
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
                for entries in self._hook_of(plugin, f"harness_{kind}")()
                for name, target in entries.items()
            ]
        except Exception as error:
            self._plugins.set_blocked(f"{origin} {id(plugin)}")
            raise InputError(f"A hook of plugin {origin} failed ({one_line(error)}). Fix it.") from error
        self._origins[id(plugin)] = origin
        if inspect.ismodule(plugin):
            self._modules[plugin.__name__] = origin
        for kind, entry in found:
            self._entries[kind].setdefault(entry.name, []).append(entry)

    def add_installed(self) -> None:
        for point in entry_points(group="harness"):
            origin = _origin(point.dist)
            self._modules[point.module] = None
            try:
                self.add(Entry(point.name, point.value, origin).load(), origin)
            except InputError as error:
                self.problems.append(str(error))
                log.warning("%s", error)

    def entries(self, kind: str) -> Mapping[str, list[Entry]]:
        """Every entry of a kind by name. A name with several can't be used."""
        found = self._entries[kind]
        for (marked, name, module), target in list(decorated.items()):
            if marked == kind and (origin := self._origin_of(module)):
                others = [each for each in found.get(name, ()) if each.target is not target]
                found = {**found, name: [*others, Entry(name, target, origin)]}
        return found

    def entry(self, kind: str, name: str) -> Entry:
        noun = "model backend" if kind == "adapters" else kind.removesuffix("s")
        found = self.entries(kind).get(name)
        if not found:
            raise unknown(noun, name, self.entries(kind))
        if len(found) > 1:
            origins = " and ".join(entry.origin for entry in found)
            raise InputError(f'{origins} both register the {noun} "{name}". Rename or remove one of them.')
        return found[0]

    def load(self, kind: str, name: str) -> Any:
        return self.entry(kind, name).load()

    def resolve_tasks(self, name: str) -> list[Entry]:
        """What the first plugin that knows a file or an unregistered name takes it to stand for."""
        for hook in reversed(self._plugins.hook.harness_resolve_task.get_hookimpls()):
            if found := self._hook_of(hook.plugin, "harness_resolve_task")(name=name):
                origin = self._origins[id(hook.plugin)]
                return [Entry(each, target, origin) for each, target in found.items()]
        return []

    def _hook_of(self, plugin: object, name: str) -> pluggy.HookCaller:
        """A hook that calls one plugin alone, so that what it returns has a known origin."""
        return self._plugins.subset_hook_caller(name, self._plugins.get_plugins() - {plugin})

    def _origin_of(self, module: str) -> str | None:
        """That of the plugin whose package holds the module. None if its entries don't count."""
        if module in self._modules or module.startswith(_FILE_MODULE):
            return self._modules.get(module)
        package = module.partition(".")[0]
        return next((at for name, at in self._modules.items() if name.partition(".")[0] == package), PYTHON)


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
    spec = importlib.util.spec_from_file_location(_FILE_MODULE + fingerprint(str(path)), path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"The plugin {path} is not a Python file. Give the path of a .py file.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise InputError(f"Plugin {path.name} failed to import ({one_line(error)}). Fix it.") from error
    registry().add(module, f"{path.name} {digest(path)[:8]}")
    registry().files.append(path)


@dataclass(frozen=True)
class Listing:
    name: str
    description: str
    origin: str
    error: str | None = None
    """Why it can't be used."""


def available() -> dict[str, list[Listing]]:
    """The tasks, model backends ("adapters"), scorers and trainers."""
    return {kind: [_listing(kind, name) for name in sorted(registry().entries(kind))] for kind in _LISTED}


def _listing(kind: str, name: str) -> Listing:
    from harness.tasks import describe

    origin = ", ".join(entry.origin for entry in registry().entries(kind)[name])
    try:
        return Listing(name, describe(registry().load(kind, name)), origin)
    except InputError as error:
        return Listing(name, "", origin, str(error))
