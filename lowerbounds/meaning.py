"""What each kind of lower bound says, in one line."""

ASYMPTOTIC_MEANING = (
    "the least long-run slope of regret against ln T, for a policy that learns on every instance; "
    "regret itself may lie below C ln T"
)

# By the start of a bound's unit.
_MEANINGS = {
    "regret per ln T": ASYMPTOTIC_MEANING,
    **dict.fromkeys(
        ("regret at", "regret in"),
        "the least regret here, at this horizon, for a policy with the stated worst-case regret",
    ),
    "worst-case regret": "the regret that any policy has at this horizon on some instance, perhaps another",
    **{
        what: f"the fewest {what} on average, divided by kl(δ, 1 − δ) ≈ ln(1/δ), for a method that errs with "
        "chance at most δ on every instance"
        for what in ("samples", "plays")
    },
}


def meaning(unit: str) -> str:
    """Return what a bound in this unit says."""
    return next((text for start, text in _MEANINGS.items() if unit.startswith(start)), f"the least {unit}")
