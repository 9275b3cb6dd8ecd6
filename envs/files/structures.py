"""Structures as tables, for the files of saved learners."""

from pathlib import Path
from typing import Any

from ...core.errors import InputError, unknown
from ...core.frozen import edited
from ...oracles.graphs.graph import FeedbackGraph
from ...oracles.sets.base import ActionSet
from ..correlated import CorrelatedStructure, SumStructure
from ..graphs.structure import GraphStructure, VaryingStructure
from ..means.range import Range
from ..problem import ESTIMATE, Structure
from ..replication import ReplicationStructure
from ..semibandit import SemiBanditStructure
from ..structured import StructuredBanditStructure
from ..triggered.cascade import CascadeStructure

_KINDS: dict[str, type[Structure]] = {
    "semi-bandit": SemiBanditStructure,
    "structured-bandit": StructuredBanditStructure,
    "correlated": CorrelatedStructure,
    "sums": SumStructure,
    "graph-bandit": GraphStructure,
    "varying-graph": VaryingStructure,
    "cascade": CascadeStructure,
    "replication": ReplicationStructure,
}


def _arguments(kind: str, structure: Any) -> dict[str, Any]:
    if kind == "replication":
        return {"n_types": structure.n_types, "replicas": structure.replicas, "cost": structure.cost.tolist()}
    if kind == "cascade":
        lists = {"conjunctive": structure.conjunctive, "order": structure.order}
        return {"n_items": structure.n_items, **lists, **_actions(structure.actions)}
    limits = {"minimize": structure.minimize, "mean_range": structure.mean_range.spec()}
    if kind in ("correlated", "sums"):
        return {**_actions(structure.actions), "covariance": structure.covariance.tolist(), **limits}
    noise = {
        "family": structure.family,
        "sd": ESTIMATE if structure.estimates_noise else structure.sd.tolist(),
        "support": Range(*structure.support).spec(),
        **limits,
    }
    if kind == "structured-bandit":
        arms = {"n_arms": structure.n_items, "names": structure.actions.item_names}
        return {**arms, "means_set": structure.means_set.spec(), **noise}
    if kind == "semi-bandit":
        return _actions(structure.actions) | noise
    if kind == "graph-bandit":
        return {"graph": _graph_table(structure.graph), **noise}
    known = {"graphs": list(map(_graph_table, structure.graphs)), "shown": structure.shown}
    chances = {"probability": structure.probabilities.tolist() or None, "directed": structure.directed}
    return {"n_arms": structure.n_items, **known, **chances, **noise}


def _actions(actions: ActionSet) -> dict[str, Any]:
    return {"actions": actions.spec(), "names": getattr(actions, "whole", actions).item_names}


def describe_structure(structure: Structure) -> dict[str, Any] | None:
    """Return the table from which `build_structure` makes this structure, or None if there is none."""
    kind = next((name for name, cls in _KINDS.items() if type(structure) is cls), None)
    if kind is None or structure.own_family or getattr(structure, "own_oracle", None):
        return None
    try:
        return {"kind": kind, "sleeping": structure.sleeping, **_arguments(kind, structure)}
    except InputError:  # Its actions or its set of means are defined in Python.
        return None


def build_structure(table: dict[str, Any], folder: Path) -> Structure:
    """Return the structure that `describe_structure` described."""
    from pydantic import TypeAdapter

    from .kinds.structured_bandit import AnySet
    from .schema import parse_actions

    arguments = dict(table)
    kind, sleeping, names = arguments.pop("kind"), arguments.pop("sleeping"), arguments.pop("names", None)
    if kind not in _KINDS:
        raise unknown("kind of structure", kind, _KINDS)
    names = names and [tuple(name) if isinstance(name, list) else name for name in names]
    if "actions" in arguments:
        arguments["actions"] = parse_actions(arguments["actions"]).build(folder).actions.named(names)
    if "means_set" in arguments:
        means_set = TypeAdapter(AnySet).validate_python(arguments["means_set"])
        arguments["means_set"] = means_set.build(folder, arguments["n_arms"])
        arguments["names"] = names
    if "support" in arguments:
        arguments["support"] = Range.of(arguments["support"])
    if "graph" in arguments:
        arguments["graph"] = _graph(**arguments["graph"])
    if "graphs" in arguments:
        arguments["graphs"] = [_graph(**each) for each in arguments["graphs"]]
    with edited(_KINDS[kind](**arguments)) as structure:
        structure.sleeping = sleeping
    return structure


def _graph_table(graph: FeedbackGraph) -> dict[str, Any]:
    return {"n_arms": graph.n_arms, **graph.spec()}


def _graph(edges: list[Any], **options: Any) -> FeedbackGraph:
    return FeedbackGraph(edges, **options)
