"""The action set that goes with a log, from a file."""

import os

from ...oracles.sets.base import ActionSet
from ..files.instances import locate
from ..files.schema import AnyActions, ItemNames, Spec, parse
from ..files.text import about, read_document


class _ActionsFile(Spec):
    actions: AnyActions
    minimize: bool | None = None
    names: ItemNames = None


def load_actions(source: str | os.PathLike[str]) -> tuple[ActionSet, bool | None]:
    """Return the ``actions`` of an instance file, which need hold nothing else, and its ``minimize``."""
    with about(path := locate(source)):
        unused = {"version", "kind", "rewards", "mean_range"}
        spec = parse(
            _ActionsFile, {key: value for key, value in read_document(path).items() if key not in unused}
        )
        return spec.actions.build(path.parent).actions.named(spec.names), spec.minimize
