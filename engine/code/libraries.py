"""Where a module's source is, whose it is, and libraries' versions, all without importing."""

import re
import sys
from functools import cache
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

PACKAGE = __name__.partition(".")[0]
_INSTALLED = {"site-packages", "dist-packages"}
# Only the requirements with no marker, which are the same on every machine.
_HEADERS = re.compile(r"^(?:Version: (\S+)|Requires-Dist: ([\w.-]+)[^;\n]*)$", re.MULTILINE)


def top_of(module: str) -> str:
    return module.partition(".")[0]


def is_users(module: str) -> bool:
    """Whether it can be found, and is neither ours, nor Python's, nor an installed library's."""
    top = top_of(module)
    if top in (PACKAGE, "__main__", "__mp_main__", *sys.stdlib_module_names):
        return False
    return any(not _is_installed(place) for place in _locations(top))


def source_files(top: str) -> dict[str, Path]:
    """A top-level module's file, or all of a package's, by module name.

    A package with no `__init__.py` is given as its folder.
    """
    files: dict[str, Path] = {}
    for place in reversed(_locations(top)):
        if place.suffix == ".py":
            files[top] = place
        for file in place.rglob("*.py"):
            parts = file.relative_to(place).with_suffix("").parts
            for depth in range(len(parts)):
                init = place.joinpath(*parts[:depth], "__init__.py")
                files[".".join([top, *parts[:depth]])] = init if init.is_file() else init.parent
            files[".".join([top, *parts]).removesuffix(".__init__")] = file
    return files


@cache
def required_versions() -> list[tuple[str, str]]:
    """Of the libraries that Basisline requires, and of all that those require."""
    versions, waiting = {}, [PACKAGE]
    while waiting:
        name = re.sub(r"[-_.]+", "-", waiting.pop()).lower()
        if name not in versions:
            found = next(iter(metadata.distributions(name=name)), None)
            versions[name], required = _described(found)
            waiting += required
    return sorted(versions.items())


@cache
def installed_versions() -> list[tuple[str, str]]:
    return sorted({(str(found.name), _described(found)[0]) for found in metadata.distributions()})


def _described(found: metadata.Distribution | None) -> tuple[str, list[str]]:
    """Its version and requirements. `found.metadata` takes ten times as long."""
    text = found and (found.read_text("METADATA") or found.read_text("PKG-INFO"))
    headers = _HEADERS.findall(text or "")
    return next((v for v, _ in headers if v), ""), [required for _, required in headers if required]


def _locations(top: str) -> list[Path]:
    """A package's folders, or a module's file, as they are now."""
    try:
        spec = PathFinder.find_spec(top) or find_spec(top)
    except (ImportError, ValueError):
        return []
    if spec and spec.submodule_search_locations:
        return [Path(folder) for folder in spec.submodule_search_locations]
    return [Path(str(spec.origin))] if spec and spec.has_location else []


@cache
def _is_installed(place: Path) -> bool:
    """Also by `pip install --target`, which leaves a record beside it."""
    if _INSTALLED & set(place.parts):
        return True
    beside = metadata.distributions(path=[str(place.parent)])
    records = (f"\n{found.read_text('RECORD')}" for found in beside)
    return any(f"\n{place.name}{end}" in record for record in records for end in "/,")
