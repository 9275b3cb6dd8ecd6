"""The errors that polyarm raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_NAMES_LISTED = 20


class InputError(ValueError):
    """The input cannot be used. The message names the cause."""


class NoFeasibleAction(InputError):
    """Every action holds an item that is down."""


class SolverError(RuntimeError):
    """A solver failed, or gave an answer that did not pass its check."""


class CertificateError(ValueError):
    """A certificate does not prove the interval that it came with."""


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """Return the error for a name that is not among ``known``, with the nearest right one."""
    names = [str(each) for each in known]
    by_folded = {each.casefold(): each for each in names}
    message = f"Unknown {what} {name!r}."
    for near in get_close_matches(str(name).casefold(), by_folded, n=1):
        message += f" Did you mean {by_folded[near]!r}?"
    if 0 < len(names) <= _MOST_NAMES_LISTED:
        message += f" Choose from: {', '.join(names)}."
    return InputError(message)
