"""Fixed actions written in a log's own names, such as ``always:news`` or ``always:s>a>t``."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from ...envs.files.keys import ids
from ...oracles.sets.base import ActionSet
from ...policies.base import Policy
from ...policies.baselines import Fixed
from ..simulate import Policies, labelled

_PREFIX = "always:"


def labelled_on(actions: ActionSet, policies: Policies) -> dict[str, Policy]:
    """Like `labelled`, but a text may also be ``always:`` and the names of an action's items."""
    if isinstance(policies, Mapping):
        return labelled({label: _resolved(actions, each) for label, each in policies.items()})
    given = list(policies) if isinstance(policies, Iterable) and not isinstance(policies, str) else [policies]
    named = {each: each for each in given if _is_named(each)}
    others = [each for each in given if not _is_named(each)]
    return (labelled(others) if others or not named else {}) | (labelled_on(actions, named) if named else {})


def fixed_actions(actions: ActionSet, policies: dict[str, Policy]) -> dict[str, str]:
    """Return, for each policy that plays one action, that action in the log's own names."""
    result = {}
    for label, policy in policies.items():
        if (action := getattr(policy, "action", None)) is not None:
            text = actions.describe(actions.ordered(np.array(action)))
            numbers = text.replace(", ", "").isdecimal()
            result[label] = f"item{'s' * (len(action) > 1)} {text}" if numbers else text
    return result


def numbering_notes(actions: ActionSet, policies: dict[str, Policy]) -> list[str]:
    """Return what each ``fixed:action=`` plays, if the log's names are not the items' numbers."""
    if list(actions.labels) == list(range(actions.n_items)):
        return []
    return [
        f"{label} counts items from 0, so it plays {action}. To go by the log's names, write {_PREFIX}NAME."
        for label, action in fixed_actions(actions, policies).items()
        if label.startswith("fixed")
    ]


def _is_named(policy: Any) -> bool:
    return isinstance(policy, str) and policy.startswith(_PREFIX)


def _resolved(actions: ActionSet, policy: Any) -> Any:
    if not _is_named(policy):
        return policy
    text, naming = policy.removeprefix(_PREFIX), actions.naming
    names: list[Hashable] = []
    for part in [text] if naming.count([text]) else text.split("+"):
        names += pairwise(part.split(">")) if ">" in part and not naming.count([part]) else [part]
    return Fixed(action=sorted(naming.numbers(names if naming.schemes else ids(names), policy).tolist()))
