"""Policies as text: ``name`` or ``name:key=value,key=value``."""

import contextlib
import dataclasses
from typing import Any

from ..core.errors import InputError, unknown
from ..core.frozen import is_built_in
from .base import Policy, named_policies

_WORDS = {"true": True, "false": False, "none": None}


def _value(text: str) -> Any:
    for convert in (int, float):
        with contextlib.suppress(ValueError):
            return convert(text)
    return _WORDS.get(text.lower(), text)


def require_new_name(name: str) -> None:
    """Refuse a name for a user's policy that would select a built-in one."""
    if is_built_in(named_policies().get(name.lower(), object)):
        raise InputError(f"{name!r} is the name of a built-in policy. Give yours another, such as my_{name}.")


def as_policy(policy: Policy | type[Policy] | str) -> Policy:
    """Return a policy from itself, its class, or its text."""
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, type) and issubclass(policy, Policy):
        return policy()
    if not isinstance(policy, str):
        raise InputError(f"Got {policy!r} as a policy. Pass a name such as 'cucb', or a subclass of Policy.")
    name, _, settings = policy.partition(":")
    known = named_policies()
    cls = known.get(name.strip()) or known.get(name.strip().lower())
    if cls is None:
        raise unknown("policy", name, known)
    fields = [field.name for field in dataclasses.fields(cls)]
    parameters: dict[str, Any] = {}
    for setting in filter(str.strip, settings.split(",")):
        key, equals, text = (part.strip() for part in setting.partition("="))
        key = key.replace("-", "_")
        if not equals or key in parameters:
            raise InputError(f"In {policy!r}, {setting!r} must be key=value, with each key given once.")
        if key not in fields:
            raise unknown(f"parameter of {cls.name}", key, fields)
        parameters[key] = _value(text)
    return cls(**parameters)
