"""A fitted model's state, as bytes: arrays as safetensors, and fitted estimators through skops.

skops rebuilds an object from its class's name and its attributes. It runs no code that the bytes
hold, as unpickling would, and only the classes that are trusted here are made.
"""

import sys
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ...data import InputError
from ...models import State
from ..cache import pack, unpack
from ..code.libraries import is_users, top_of
from ..code.user_modules import FILE_MODULE

_OBJECT = "skops:"
_LIBRARIES = ("sklearn", "lightgbm")
_CONTAINERS = ("collections.OrderedDict", "collections.defaultdict", "numpy.dtype")


def pack_state(model: str, state: Mapping[str, Any]) -> bytes:
    rule = (
        f"fit() of '{model}' must return a dict of named arrays of numbers, or of fitted "
        f"estimators from {', '.join(_LIBRARIES)} or your own code."
    )
    if _holds_torch(state):
        raise InputError(
            f"fit() of '{model}' returned a torch module, or weights in a dict within the dict. "
            "Return `module.state_dict()`, with any other arrays beside its entries. predict() "
            "gets NumPy arrays: `module.load_state_dict({k: torch.tensor(state[k]) for k in "
            "module.state_dict()})`."
        )
    if not isinstance(state, Mapping) or not all(isinstance(name, str) for name in state):
        raise InputError(rule)
    state = {k: v.numpy(force=True) if _is_tensor(v) else v for k, v in state.items()}
    arrays = {name: value for name, value in state.items() if _is_numbers(value)}
    for name in state.keys() - arrays.keys():
        try:
            content = _skops().dumps(state[name])
            _load(content)
        # What cannot be written or rebuilt fails in its own way.
        except Exception as error:
            raise InputError(f"{rule} '{name}' cannot be kept without pickling: {error}") from None
        arrays[_OBJECT + name] = np.frombuffer(content, np.uint8)
    return pack(arrays)


def state_copier(content: bytes) -> Callable[[], State]:
    """Each call gives a copy of its own, so that a forecast can leave nothing for the next."""
    state = {
        name.removeprefix(_OBJECT): _load(value.tobytes()) if name.startswith(_OBJECT) else value
        for name, value in unpack(content).items()
    }
    return partial(deepcopy, state)


def _is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and sys.modules["torch"].is_tensor(value)


def _holds_torch(value: Any, depth: int = 0) -> bool:
    """A module anywhere, or a tensor below the first level."""
    if isinstance(value, Mapping):
        return any(_holds_torch(part, depth + 1) for part in value.values())
    return hasattr(value, "state_dict") or (depth > 1 and _is_tensor(value))


def _is_numbers(value: Any) -> bool:
    """An ensemble is a sequence of its members, and numpy would go through them all."""
    try:
        return not hasattr(value, "fit") and np.asarray(value).dtype.kind in "biufc"
    except ValueError:
        return False


def _load(content: bytes) -> Any:
    skops = _skops()
    names = skops.get_untrusted_types(data=content)
    if foreign := [name for name in names if not _is_trusted(name)]:
        raise InputError(
            f"A fitted model holds {foreign[0]}, which cannot be loaded safely from a file."
        )
    return skops.loads(content, trusted=names)


def _is_trusted(name: str) -> bool:
    """What those libraries, or the user's loaded code, define; not what they only import."""
    module, _, attribute = name.rpartition(".")
    is_plugin = module == "__main__" or module.startswith(FILE_MODULE) or is_users(module)
    if top_of(module) in _LIBRARIES:
        import_module(module)
    elif not is_plugin:
        return name in _CONTAINERS
    found = getattr(sys.modules.get(module), attribute, None)
    return getattr(found, "__module__", None) == module


def _skops() -> Any:
    """It is slow to load, and most models keep only arrays."""
    import skops.io

    return skops.io
