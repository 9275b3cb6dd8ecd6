"""The report of a comparison: one page that needs no other file, and beside it the figures and tables."""

import base64
import dataclasses
import io
import re
from html import escape
from pathlib import Path
from typing import Any

from ...lowerbounds.meaning import ASYMPTOTIC_MEANING
from ..figures.plots import new_figure
from ..intervals import estimate
from ..result import Result
from ..tables import Table, with_error
from ..workers import release
from .comparison import Comparison, Trial
from .verdicts import RANDOM, stuck_counts

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: white; max-width: 66rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2.5rem; border-top: 1px solid #ccc; padding-top: 1rem }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .7rem; text-align: left; border-bottom: 1px solid #ddd; white-space: nowrap }
.figures { display: flex; flex-wrap: wrap; gap: 1rem; align-items: flex-start }
figure { margin: 1rem 0 0; flex: 1 1 24rem; min-width: 0 }
img { width: 100% }
figcaption, .note { font-size: .875rem; color: #555 }
.wins { color: #00663f } .loses, .stops, .fails { color: #a63200 }
dt { font-weight: bold } dd { margin: 0 0 .5rem }
"""

_TERMS = {
    "Regret": "What a policy loses against the best action, in expectation, summed over the rounds. A number "
    "after ± is a standard error.",
    "Wins, loses, ties": "A policy wins if its final regret is clearly less than that of each baseline, and "
    "loses if it is clearly more than that of any. Otherwise it ties. All policies meet the same noise, so "
    "runs are compared in pairs, by 95% intervals that allow for the number of baselines and for rare bad "
    "runs. Random play is shown for scale, and is no baseline.",
    "Stops learning": "A run is stuck if it loses the same amount, within 3%, in each of the last six "
    "eighths of its rounds, and that is over 1% of what random play loses. Other runs with such losses are "
    "stuck too if their mean is steady within 10%. A policy stops learning if it has more stuck runs than "
    "the baseline with the fewest. A very slow learner can look stuck: try a longer horizon.",
    "C": f"The constant of the lower bound: {ASYMPTOTIC_MEANING}.",
    "Late slope / C": "The regret per unit of ln t over the last three quarters of the rounds, over C. "
    "Near 1 is the best that can last. Below 1, the horizon is still short for this policy, or it explores "
    "too little and has yet to meet an unlucky run.",
}

# A figure of regret is at most this many times as high as the curves that matter.
_HEADROOM = 6


def _data(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _offer(path: Path, kind: str, content: bytes, text: str) -> str:
    """Write a file, and return a link that holds a copy of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return f'<a download="{path.name}" href="{_data(kind, content)}">{text}</a>'


def _figure(ax: Any, path: Path, caption: str) -> str:
    ax.figure.savefig(svg := io.BytesIO(), format="svg")
    ax.figure.savefig(pdf := io.BytesIO(), format="pdf")
    image = f'<img alt="{escape(caption)}" src="{_data("image/svg+xml", svg.getvalue())}">'
    link = _offer(path, "application/pdf", pdf.getvalue(), "PDF")
    return f"<figure>{image}<figcaption>{escape(caption)} {link}</figcaption></figure>"


def _table(table: Any, path: Path) -> str:
    link = _offer(path, "application/x-tex", table.to_latex().encode(), "This table in LaTeX")
    return f'<div class="wide">{table._repr_html_()}</div><p class="note">{link}</p>'


def _numbers(trial: Trial, result: Result) -> Table:
    stuck, constant = stuck_counts(result), trial.constant
    rows = [
        [
            label,
            with_error(*estimate(result.regret[label][:, -1])),
            with_error(*estimate(slopes)),
            *([constant.ratio(*estimate(slopes))] if constant else []),
            f"{stuck[label]:,} of {len(slopes):,}",
            f"{1e6 * result.seconds[label].mean() / result.horizon:.2g}",
        ]
        for label, slopes in result.late_slopes.items()
    ]
    against = "" if result.reference == "optimum" else f" against the {result.reference}"
    headers = [
        "policy",
        f"regret at {result.horizon:,}{against}",
        "late slope",
        *["late slope / C"] * bool(constant),
    ]
    return Table([*headers, "stuck runs", "µs a round"], rows)


def _outcome(outcome: str) -> str:
    return f'<b class="{outcome.split()[0]}">{outcome}</b>'


def _section(trial: Trial, stem: str, own: list[str], folder: Path) -> str:
    parts = [f'<h2 id="{stem}">{escape(trial.name)}</h2><p>{escape(trial.purpose)}</p>']
    parts += [
        f"<p><code>{escape(label)}</code> {_outcome(outcome)}{' ' if outcome == 'stops learning' else ': '}"
        f"{escape(reason.removesuffix('.'))}.</p>"
        for label, (outcome, reason) in trial.verdicts.items()
    ]
    if (result := trial.result) is None:
        return "".join(parts)
    parts += [
        f"<p>The baseline <code>{escape(label)}</code> failed: {escape(str(error))}</p>"
        for label, error in result.failures.items()
        if label not in own
    ]
    bound = "No asymptotic lower bound is implemented here."
    if (constant := trial.constant) and result.problem:
        bound = f"{constant.equation}: {ASYMPTOTIC_MEANING}. It assumes {result.problem.structure.model}."
    parts += [
        f'<p class="note">{escape(bound)}</p>',
        _table(_numbers(trial, result), folder / "tables" / f"{stem}.tex"),
    ]
    # Random play would flatten every other curve.
    curves = {label: each for label, each in result.regret.items() if label != RANDOM or label in own}
    shown, figures = dataclasses.replace(result, regret=curves), folder / "figures"
    ax = shown.plot(constant, ax=new_figure())
    caption = "Regret. " + "A thin black line shows how a curve would go on at the slope C. " * bool(constant)
    finals = {label: each[:, -1].mean() for label, each in curves.items()}
    top = _HEADROOM * max(min(finals.values()), *(finals.get(label, 0.0) for label in own))
    if 0 < top < max(finals.values()):
        ax.set_ylim(0, top)
        caption += "Curves that leave the figure end as the table says."
    regret = _figure(ax, figures / f"{stem}-regret.pdf", caption)
    caption = "Each run's final regret, with the quartiles and, as a diamond, the mean."
    spread = _figure(shown.plot_spread(ax=new_figure()), figures / f"{stem}-spread.pdf", caption)
    return "".join([*parts, f'<div class="figures">{regret}{spread}</div>'])


def _headline(comparison: Comparison, label: str, stems: list[str]) -> str:
    places: dict[str, list[str]] = {}
    for trial, stem in zip(comparison.trials, stems):
        places.setdefault(trial.verdicts[label].outcome, []).append(
            f'<a href="#{stem}">{escape(trial.name)}</a>'
        )
    order = "wins", "ties", "loses", "stops learning", "fails", "does not fit"
    items = (
        f"<li>{_outcome(each)} on {len(places[each])} of {len(stems)}: {', '.join(places[each])}</li>"
        for each in order
        if each in places
    )
    return f"<p>Against the baselines, <code>{escape(label)}</code></p><ul>{''.join(items)}</ul>"


def write_report(comparison: Comparison, folder: Path) -> None:
    """Write ``report.html``, and its ``figures`` and ``tables``."""
    trials, title = comparison.trials, escape(f"{', '.join(comparison.labels)} against the baselines")
    stems = [
        f"{k + 1}-{re.sub('[^a-zA-Z0-9]+', '-', trial.name)[-40:].strip('-')}"
        for k, trial in enumerate(trials)
    ]
    terms = "".join(f"<dt>{term}</dt><dd>{escape(text)}</dd>" for term, text in _TERMS.items())
    body = [
        f"<h1>{title}</h1>",
        f'<p class="note">{comparison.runs:,} runs of {comparison.horizon:,} rounds on each instance, '
        f'with the seed {comparison.seed}, by {release()}. <a href="#terms">What the words mean</a></p>',
        *(_headline(comparison, label, stems) for label in comparison.labels),
        _table(comparison, folder / "tables" / "summary.tex"),
        *(_section(trial, stem, comparison.labels, folder) for trial, stem in zip(trials, stems)),
        f'<h2 id="terms">What the words mean</h2><dl>{terms}</dl>',
    ]
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    page = f'<!doctype html><html lang="en"><head>{head}<title>{title}</title><style>{_STYLE}</style></head>'
    (folder / "report.html").write_text(
        "\n".join([page, "<body>", *body, "</body></html>\n"]), encoding="utf-8"
    )
