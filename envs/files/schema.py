"""The base classes of the schema, the discovery of kinds, and the wording of errors."""

import importlib
import pkgutil
import reprlib
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, PlainValidator, ValidationError, field_validator, model_validator

from ...core.errors import InputError, unknown
from ...oracles.sets.base import ActionSet
from .graphs.graph import Attributes

if TYPE_CHECKING:
    from ..problem import Problem

VERSION = 1


class Spec(BaseModel):
    """A table of a file. An unknown key is refused with the nearest right one."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, arbitrary_types_allowed=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, table: Any) -> Any:
        if isinstance(table, Mapping):
            fields = {field.alias or name: field for name, field in cls.model_fields.items()}
            for key, value in table.items():
                if key not in fields:
                    raise unknown("key", key, fields)
                if isinstance(value, bool) and fields[key].annotation in (
                    int,
                    float,
                    int | None,
                    float | None,
                ):
                    raise InputError(f"{key} must be a number, not {str(value).lower()}.")
        return table


class ProblemSpec(Spec):
    """A whole instance file. A subclass has a literal ``kind`` and lives in ``kinds/``."""

    version: int = VERSION

    @field_validator("version")
    @classmethod
    def _check_version(cls, version: int) -> int:
        if version != VERSION:
            raise InputError(f"The only version is {VERSION}.")
        return version

    def build(self, folder: Path) -> "Problem":
        """Return the problem. Files are named relative to ``folder``."""
        raise NotImplementedError


def _parse_names(names: object) -> list[Hashable]:
    if not isinstance(names, list) or any(isinstance(name, Mapping) for name in names):
        raise InputError(f"Expected a list with a name for each item, not {reprlib.repr(names)}.")
    return [tuple(_parse_names(name)) if isinstance(name, list) else name for name in names]


ItemNames = Annotated[list[Hashable] | None, PlainValidator(_parse_names)]
"""The type of a field that names the items, in their order."""


class Items(NamedTuple):
    """An action set, with the graph whose edges are its items, or the shape of the matrix whose cells are."""

    actions: ActionSet
    graph: Attributes | None = None
    grid: tuple[int, int] | None = None


class ActionsSpec(Spec):
    """An ``actions`` table. A subclass has a literal ``kind`` and lives in ``actions/``."""

    def build(self, folder: Path) -> Items:
        """Return the action set. Files are named relative to ``folder``."""
        raise NotImplementedError


class _Forbidding(ActionsSpec):
    """An ``actions`` table of any kind that has the key ``forbidden``."""

    whole: ActionsSpec
    forbidden: list[Any]

    def build(self, folder: Path) -> Items:
        items = self.whole.build(folder)
        return items._replace(actions=items.actions.without(self.forbidden))


S = TypeVar("S", bound=Spec)


def parse(schema: type[S], table: object) -> S:
    """Return ``table`` checked against ``schema``, or raise an `InputError` about its first fault."""
    try:
        return schema.model_validate(table)
    except ValidationError as error:
        raise InputError(_explain(error)) from None


def parse_problem(table: Mapping[str, Any]) -> ProblemSpec:
    """Return a whole instance, checked against the schema of its kind."""
    version = table.get("version")
    # A later version may have other kinds and keys, so this comes before any complaint about them.
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"This is a version {version} file, and only version {VERSION} is known. Upgrade polyarm."
        )
    return parse(_schema_of(table, ProblemSpec, "kinds"), table)


def parse_actions(table: object) -> ActionsSpec:
    """Return an ``actions`` table, checked against the schema of its kind."""
    if not isinstance(table, Mapping):
        raise InputError(f"Expected a table with a kind, not {reprlib.repr(table)}.")
    rest = {key: value for key, value in table.items() if key != "forbidden"}
    whole = _schema_of(rest, ActionsSpec, "actions").model_validate(rest)
    return _Forbidding(whole=whole, forbidden=table["forbidden"]) if "forbidden" in table else whole


AnyActions = Annotated[ActionsSpec, PlainValidator(parse_actions)]
"""The type of a field that holds an action set of any kind."""


def _schema_of(table: Mapping[str, Any], base: type[S], subpackage: str) -> type[S]:
    kind = table.get("kind")
    known = {}
    for name, schema in _schemas(base, subpackage, first=str(kind).replace("-", "_")):
        if name == kind:
            return schema
        known[name] = schema
    if kind is None:
        raise InputError(f"The key 'kind' is missing. Choose from: {', '.join(sorted(known))}.")
    raise unknown("kind", kind, sorted(known))


def _schemas(base: type[S], subpackage: str, first: str) -> Iterator[tuple[str, type[S]]]:
    """Yield each kind with its schema, importing one module at a time, and ``first`` before the others."""
    package = importlib.import_module(f".{subpackage}", __package__)
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    for name in sorted(names, key=lambda name: name != first):
        for value in list(vars(importlib.import_module(f"{package.__name__}.{name}")).values()):
            if isinstance(value, type) and issubclass(value, base) and "kind" in value.model_fields:
                for kind in get_args(value.model_fields["kind"].annotation):
                    yield kind, value


def _explain(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    if fault["type"] == "missing":
        return f"The key {place!r} is missing."
    if fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
    elif fault["type"] == "literal_error" and isinstance(fault["input"], str):
        choices = fault["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        message = str(unknown("value", fault["input"], choices))
    else:
        expected = "Input should be a table" if fault["type"] == "model_type" else fault["msg"]
        message = f"{expected}, but got {reprlib.repr(fault['input'])}."
    return f"In {place}: {message}" if place else message
