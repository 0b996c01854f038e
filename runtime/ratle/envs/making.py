"""Making an environment from what a user names, and telling whether someone else has moved one."""

import functools
import importlib.util
import logging
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np

from ratle.errors import TaskError
from ratle_ir import RatleError

Env = gymnasium.Env[Any, Any]
Source = str | Env | Callable[..., Env]

#: Modules that register ids only once they are imported, and those ids.
_REGISTRARS = {
    "minigrid": r"(MiniGrid|BabyAI)-",
    "highway_env": r"(highway|merge|roundabout|intersection|parking|racetrack)(-fast)?-v",
    "ale_py": r"ALE/",
    "minatar.gym": r"MinAtar/",
}
#: What to do with an environment for another library, by the package that its class comes from.
_FOREIGN = {
    "gym": "is written for the old `gym`. Port it to gymnasium.Env, whose reset(seed=) returns (observation, "
    "info) and whose step() returns five values, or wrap it with the `shimmy` package",
    "pettingzoo": "is a PettingZoo environment, for several agents. Wrap it in a gymnasium.Env that plays "
    'one of them and moves the others itself; or, for a team with one reward, set metadata["players"]',
}


@functools.cache
def note(text: str) -> None:
    """Tell the user, once, of something that is done differently for this environment."""
    logging.getLogger("ratle").warning("note: %s", text)


def runs_code(name: str) -> bool:
    """Whether making this environment imports what the name says: `module:Id` or `file.py:factory`."""
    return ":" in name or name.endswith(".py")


def make(source: Source, arguments: Mapping[str, Any]) -> Env:
    """The environment itself, or a new one from an id, a `file.py:factory` or a function."""
    if isinstance(source, gymnasium.Env):
        return source
    name = name_of(source)
    if not isinstance(source, str) and not callable(source):
        raise TaskError(f"an agent needs one gymnasium.Env, not a {type(source).__name__}{_way_out(source)}")
    try:
        env = (_factory(source) if isinstance(source, str) else source)(**arguments)
    except RatleError:
        raise
    except Exception as error:
        raise TaskError(f"can't make the environment `{name}`: {failure(error)}") from error
    if not isinstance(env, gymnasium.Env):
        raise TaskError(
            f"`{name}` gave a {type(env).__name__}, and one gymnasium.Env is needed{_way_out(env)}"
        )
    return env


def _way_out(thing: object) -> str:
    """Why something that looks like an environment is none, and what to do."""
    for kind in type(thing).__mro__:
        if cause := _FOREIGN.get(kind.__module__.partition(".")[0]):
            return f". It {cause}"
    if hasattr(thing, "possible_agents"):
        return f". It {_FOREIGN['pettingzoo']}"
    if hasattr(thing, "num_envs"):
        return ". It is a vector of environments: give one of them"
    return ". Derive its class from gymnasium.Env" if hasattr(thing, "step") else ""


def name_of(source: Source) -> str:
    if isinstance(source, gymnasium.Env):
        return source.spec.id if source.spec else type(source.unwrapped).__name__
    return source if isinstance(source, str) else getattr(source, "__name__", type(source).__name__)


def _factory(name: str) -> Callable[..., Any]:
    file, colon, attribute = name.rpartition(":")
    if name.endswith(".py"):
        raise TaskError(f"say which function or class of `{name}` makes the environment: {name}:make_env")
    if not file.endswith(".py"):
        if colon:
            _allow_imports_from(Path.cwd())
        return functools.partial(_registered, name)
    if not Path(file).is_file():
        raise TaskError(f"can't make the environment `{name}`: there is no file `{file}`")
    module = _module(Path(file).resolve())
    if not callable(found := getattr(module, attribute, None)):
        own = [
            key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__
        ]
        raise TaskError(f"`{file}` has no function or class `{attribute}`; it has {', '.join(own) or 'none'}")
    return found  # type: ignore[no-any-return]


def _register(module: str, name: str) -> None:
    package = module.partition(".")[0]
    if not importlib.util.find_spec(package):
        raise TaskError(
            f"`{name}` needs a package that is not installed: pip install {package.replace('_', '-')}"
        )
    imported = importlib.import_module(module)
    if package == "minatar" and "MinAtar/Breakout-v1" not in gymnasium.registry:
        imported.register_envs()  # Its import alone registers nothing.


def _registered(name: str, /, **arguments: Any) -> Env:
    for module, ids in _REGISTRARS.items():
        if re.match(ids, name) and name not in gymnasium.registry:
            _register(module, name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # The error that follows says it better.
        try:
            return gymnasium.make(name, **{"disable_env_checker": True, **arguments})
        except gymnasium.error.UnregisteredEnv:
            old = getattr(sys.modules.get("gym.envs.registration"), "registry", {})
            if name.rpartition(":")[2] in getattr(old, "env_specs", old):
                raise TaskError(f"`{name}` {_FOREIGN['gym']}") from None
            raise


@functools.cache
def _module(path: Path) -> ModuleType:
    """A user's file, run once, under a name that can't hide an installed module."""
    spec = importlib.util.spec_from_file_location(f"ratle_environment_{path.stem}", path)
    assert spec and spec.loader
    _allow_imports_from(path.parent)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _allow_imports_from(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def failure(error: BaseException) -> str:
    """An exception in one line, with the last place in the user's own code that it passed."""
    if isinstance(error, gymnasium.error.Error):
        return str(error)
    ours = (
        sys.prefix,
        sys.base_prefix,
        "<",
        str(Path(__file__).parents[1]),
        str(Path(np.__path__[0]).parent),
    )
    own = [
        frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)
    ]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def layers(env: Env) -> Iterator[Env]:
    """Each wrapper, from the outside in, and then the environment."""
    yield env
    if isinstance(env, gymnasium.Wrapper):
        yield from layers(env.env)


def fingerprint(env: Env) -> list[Any]:
    """The plain attributes of an environment and its wrappers, which a reset or a step will change."""
    return [_plain(value) for layer in layers(env) for value in vars(layer).values()]


def _plain(value: Any) -> Any:
    if isinstance(value, np.random.Generator):
        return repr(value.bit_generator.state)
    if isinstance(value, np.ndarray):
        return value.flat[:1000].tobytes()
    if isinstance(value, tuple | list):
        return [_plain(part) for part in value[:100] if not isinstance(part, tuple | list)]
    return repr(value) if isinstance(value, int | float | str | np.generic) else None
