"""Imports a user's modules anew for each run, in this process and on workers.

Python imports a module once, and trusts bytecode that is under a second older than its source.
Either would let a run use a helper as it was before an edit.
"""

import ast
import importlib
import sys
import traceback
import uuid
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache, partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from ...data import InputError
from .libraries import is_users, source_files, top_of

FILE_MODULE = "basisline_plugin_"
"""Begins the module name of a file that a config names."""


class SourceFile(NamedTuple):
    path: Path
    text: bytes


class UserCode(NamedTuple):
    """What a worker needs, to import the modules of one run with no disk in common."""

    run: str
    files: Mapping[str, SourceFile]
    folders: tuple[str, ...]


def user_sources(module: str, file: Path | None = None) -> dict[str, SourceFile]:
    """A user's module or package, and those of the user's that it imports, each of them whole."""
    sources, waiting, seen = {}, [top_of(module)], set()
    while waiting:
        seen.add(top := waiting.pop())
        files = {top: file} if file and top == module else is_users(top) and source_files(top)
        for name, path in (files or {}).items():
            sources[name] = SourceFile(path, _read(path))
            waiting += _imported(sources[name].text) - seen - {*waiting}
    return sources


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


@lru_cache(maxsize=1024)
def _imported(text: bytes) -> set[str]:
    """Top-level names. A file that does not parse will say so when it is imported."""
    names = []
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        for node in ast.walk(ast.parse(text)):
            match node:
                case ast.Import(aliases):
                    names += [alias.name for alias in aliases]
                case ast.ImportFrom(str(name), level=0):
                    names.append(name)
                case ast.Call(call, [ast.Constant(str(name)), *_]) if "import" in ast.unparse(call):
                    names.append(name)
    return set(filter(str.isidentifier, map(top_of, names)))


class _UserModules:
    """A finder and a loader, in the sense of `importlib`, that reads no bytecode."""

    def __init__(self) -> None:
        self._run, self._is_worker = "", False
        self._files: dict[str, SourceFile] = {}
        self._folders: list[str] = []
        self._dropped: dict[str, ModuleType] = {}
        self._fresh: set[str | Path] = set()
        """The modules and the folders that this run has read."""

    def begin_run(self) -> None:
        self._run, self._fresh = uuid.uuid4().hex, set()

    def load(self, name: str, file: Path | None = None) -> ModuleType:
        """A module by its name, or `file` under that name with its folder on the search path."""
        if name in self._fresh and name in sys.modules:
            return sys.modules[name]
        importlib.invalidate_caches()
        if file and file.parent not in self._fresh:
            self._add_folder(file.parent)
        found = self.include(name, file).keys() - self._fresh
        running = {frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None)}
        stale = sorted((found & sys.modules.keys()) - running)
        self._dropped = {module: sys.modules.pop(module) for module in stale}
        self._fresh |= found
        loaded = importlib.import_module(name)
        # All are put back, since the user may hold them, and may want to reload them.
        for module in stale:
            importlib.import_module(module)
        return loaded

    def include(self, name: str, file: Path | None = None) -> dict[str, SourceFile]:
        """Lets workers import a module. Here it stays as the caller imported it."""
        sources = user_sources(name, file)
        for module, (path, _) in sources.items():
            sibling = file.with_name(f"{module}.py") if file else path
            if sibling.is_file() and not sibling.samefile(path):
                raise _clash(module, sibling, path)
            if module in self._fresh and self._files[module].path != path:
                raise _clash(module, self._files[module].path, path)
        self._serve(sources)
        return sources

    def code(self) -> UserCode:
        return UserCode(self._run, dict(self._files), tuple(self._folders))

    def receive(self, code: UserCode) -> None:
        """On a worker, forgets all that an earlier run imported."""
        if code.run == self._run:
            return
        tops = {*filter(is_users, {*map(top_of, sys.modules)}), *self._files, *code.files}
        for name in [name for name in sys.modules if top_of(name) in tops]:
            del sys.modules[name]
        importlib.invalidate_caches()
        self._run, self._is_worker, self._files = code.run, True, {}
        self._serve(code.files)
        self._set_folders(list(code.folders))
        # A file's classes arrive whole, but backtrader looks their module up by name.
        for name in (name for name in code.files if name.startswith(FILE_MODULE)):
            sys.modules[name] = ModuleType(name)
            vars(sys.modules[name])["__getattr__"] = partial(_import_on_demand, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._files or not (self._is_worker or self._files[name].path.exists()):
            return None
        file = self._files[name].path
        spec = ModuleSpec(name, self, origin=str(file))  # pyright: ignore[reportArgumentType]
        spec.has_location = file.suffix == ".py"
        if file.name == "__init__.py" or not spec.has_location:
            spec.submodule_search_locations = [str(file.parent if spec.has_location else file)]
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        """As `importlib.reload` does, it keeps the object that the user may hold."""
        module = self._dropped.pop(spec.name, None)
        if getattr(module, "__file__", None) != spec.origin or spec.name.startswith(FILE_MODULE):
            return None
        children = {k: v for k, v in vars(module).items() if f"{spec.name}.{k}" in sys.modules}
        vars(module).clear()
        vars(module).update(children)
        return module

    def exec_module(self, module: ModuleType) -> None:
        path, text = self._files[module.__name__]
        text = text if self._is_worker else _read(path)
        exec(compile(text, path, "exec", dont_inherit=True), vars(module))

    def _serve(self, files: Mapping[str, SourceFile]) -> None:
        self._files |= files
        if files and self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def _add_folder(self, folder: Path) -> None:
        """Forgets the folders of earlier runs with their modules, and files that were deleted."""
        earlier = [name for name in self._folders if Path(name) not in self._fresh]
        # What a plug-in imports under a computed name is found only here.
        for old in earlier:
            for name in sys.modules.keys() & {file.stem for file in Path(old).glob("*.py")}:
                file = Path(old, f"{name}.py")
                if getattr(sys.modules[name], "__file__", "") == str(file):
                    self._files[name] = SourceFile(file, b"")
        for name, (path, _) in list(self._files.items()):
            is_gone = any(map(path.is_relative_to, earlier)) or not path.exists()
            if is_gone and name not in self._fresh:
                del self._files[name]
                sys.modules.pop(name, None)
        self._fresh.add(folder)
        self._set_folders([str(folder), *(name for name in self._folders if name not in earlier)])

    def _set_folders(self, folders: list[str]) -> None:
        """They come last, so that a file such as `arch.py` there hides no library."""
        sys.path[:] = [name for name in sys.path if name not in self._folders]
        self._folders = [name for name in folders if name not in sys.path]
        sys.path += self._folders


def _import_on_demand(name: str, attribute: str) -> Any:
    """Runs the file after all, for what is pickled by its name, such as a cached function."""
    if attribute.startswith("__"):
        raise AttributeError(attribute)
    del sys.modules[name]
    return getattr(importlib.import_module(name), attribute)


def _clash(module: str, one: Path, other: Path) -> InputError:
    return InputError(
        f"'{one}' and '{other}' are both imported as {module}, and Python can hold only one. "
        "Rename one of them."
    )


user_modules = _UserModules()
