"""AESCB's default form and the published one, each audited against exact ESCB on the standard examples.

python -m topics.published [WORD ...] [--horizon N]
"""

import argparse

import polyarm as pa
from measure import Row, report

from topics.decisions import EXAMPLES

HORIZON, SECONDS = 300, 60


def rows(words=(), horizon=HORIZON):
    for name in EXAMPLES:
        if words and not any(word in name for word in words):
            continue
        for policy in ("aescb", "aescb:method=published"):
            audit = pa.validate(pa.load(name), horizon, policy=policy, resolves=0, time_limit=SECONDS)
            note = (
                f"{audit.compared} rounds, {audit.violations} violations, equal {audit.agreement:.0%}, "
                f"mean shortfall {audit.mean_shortfall:.2g} δ, regret {audit.regret_difference[0]:+.0f}"
            )
            yield Row(policy, name, audit.seconds, audit.exact_seconds, "ESCB", note=note)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--horizon", type=int, default=HORIZON)
    report(rows(**vars(parser.parse_args())))
