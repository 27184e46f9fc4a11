"""Getting a function out of someone's file."""

import contextlib
import sys
import traceback
from collections.abc import Callable, Iterator
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import ModuleType


@contextlib.contextmanager
def loaded(source: str | Path) -> Iterator[ModuleType]:
    """Run a Python file as a module that can import its neighbours, or import a module by its dotted name.

    A file's `if __name__ == "__main__"` block is not run, and what it prints goes to standard error.
    """
    path = Path(source)
    dotted = not path.exists() and path.suffix != ".py" and all(map(str.isidentifier, str(source).split(".")))
    code = None if dotted else path.read_bytes()
    packages = [path.resolve().parent]
    while (packages[-1] / "__init__.py").exists():
        packages.append(packages[-1].parent)
    module = ModuleType("_verified_file")
    module.__file__, module.__package__ = str(path), ".".join(folder.name for folder in reversed(packages[:-1]))
    search, arguments = sys.path[:], sys.argv[:]
    sys.path[:], sys.argv[:] = [str(packages[0]), str(packages[-1]), *search, str(Path.cwd())], [str(source)]
    sys.modules[module.__name__] = module
    try:
        try:
            with contextlib.redirect_stdout(sys.stderr):
                if code is None:
                    module = import_module(str(source))
                else:
                    exec(compile(code, str(path), "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise ValueError(f"Cannot load {source}: {_describe(error, path)}") from error
        yield module
    finally:
        sys.path[:], sys.argv[:] = search, arguments


def function_in(module: ModuleType, name: str) -> Callable:
    """Return the function called `name`, which may have dots. An empty name will do if the file defines only one."""
    own = [key for key, item in vars(module).items() if callable(item) and _home(item) == module.__name__]
    if not name and len(own) == 1:
        return getattr(module, own[0])
    with contextlib.suppress(AttributeError):
        if callable(function := attrgetter(name)(module)):
            return function
    problem = f"has no function {name!r}" if name else "needs a function's name after a colon"
    raise ValueError(f"{module.__file__} {problem}. It defines: {', '.join(own) or 'no functions'}.")


def _home(item: object) -> str | None:
    return getattr(item, "__module__", None)


def _describe(error: BaseException, path: Path) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    where = f"line {lines[-1]} raised " if lines else ""
    advice = ' Put what only a script should do under if __name__ == "__main__".' * isinstance(error, SystemExit)
    return f"{where}{type(error).__name__}: {error}.{advice}"
