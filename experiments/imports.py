"""``--import``: a user's Python file, whose policies and problems can then be asked for by name."""

import sys
import traceback
from pathlib import Path
from types import FunctionType, ModuleType

from ..core.errors import InputError
from ..envs.files.instances import IMPORTED
from ..envs.problem import Problem
from ..policies.base import Policy
from ..policies.names import require_new_name


def import_file(file: str) -> None:
    """Run a Python file as a module. Workers are sent its code, and that of the neighbours it imports."""
    import cloudpickle

    path, before = Path(file).resolve(), set(sys.modules)
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"--import takes a Python file, and {file} is none.")
    # Under its bare name, a file such as random.py would take the place of a library.
    name = f"imported_{path.stem}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    sys.path.append(str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        line = lines[-1] if lines else getattr(error, "lineno", "?")
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"{file}, line {line}: {kind}{error}") from error
    for new in set(sys.modules) - before:
        beside = {path.with_name(f"{new}.py"), path.parent / new / "__init__.py"}
        if new == name or Path(getattr(sys.modules[new], "__file__", None) or "") in beside:
            cloudpickle.register_pickle_by_value(sys.modules[new])
    for key, value in vars(module).items():
        if isinstance(value, Problem | FunctionType):
            IMPORTED[key] = value
        elif isinstance(value, type) and issubclass(value, Policy) and value.__module__ == name:
            if "name" not in vars(value):
                value.name = key
            require_new_name(value.name)
