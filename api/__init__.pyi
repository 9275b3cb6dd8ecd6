from . import models, oracles
from .core.errors import CertificateError, InputError, NoFeasibleAction, SolverError
from .core.jit import compiled, jit
from .core.own_family import Family
from .core.rewards import Bernoulli, Beta, Exponential, Finite, Gaussian, Poisson, Rewards, Uniform
from .envs.adversarial import Adversarial
from .envs.correlated import CorrelatedStructure, SumStructure
from .envs.drifting import Flipping, Piecewise, Switching
from .envs.files import examples, load, read_graph, read_table, save
from .envs.graphs.bipartite import BipartiteBandit, BipartiteStructure
from .envs.graphs.problems import ErdosRenyiBandit, GraphBandit, SideObservations, VaryingGraphBandit
from .envs.graphs.structure import GraphStructure, MatrixStructure, VaryingStructure
from .envs.logs.fit import ThinData, fit
from .envs.logs.fitted import Fitted
from .envs.logs.log import Log
from .envs.logs.read import read_log
from .envs.means.base import MeansSet
from .envs.means.convex import ConvexSet
from .envs.means.finite import FiniteSet
from .envs.means.linear import Linear
from .envs.means.lipschitz import Lipschitz
from .envs.means.multimodal import Multimodal, Unimodal
from .envs.means.polyhedron import Polyhedron
from .envs.means.sparse import Sparse
from .envs.means.union import Union
from .envs.monitoring import MonitoringStructure, PartialMonitoring
from .envs.online_greedy import GreedyProblem, GreedyStructure, PrefixFeedback
from .envs.problem import Feedback, Problem, Structure
from .envs.replication import Replication, ReplicationStructure
from .envs.semibandit import Bandit, SemiBandit, SemiBanditStructure, bandit_structure
from .envs.sleeping import Sleeping
from .envs.structured import StructuredBandit, StructuredBanditStructure
from .envs.triggered.cascade import Cascade, CascadeStructure
from .envs.triggered.contextual import ContextualCascade, ContextualCascadeStructure
from .envs.triggered.coverage import Coverage, CoverageStructure
from .envs.triggered.custom import OracleProblem, OracleStructure
from .envs.triggered.influence import Influence
from .envs.triggered.kmax import KMax, KMaxStructure
from .envs.triggered.seeds import InfluenceStructure
from .envs.triggered.utility import ExpectedUtility, UtilityStructure
from .experiments.adapters import to_gymnasium
from .experiments.audit import Audit
from .experiments.compare.comparison import Comparison, compare
from .experiments.contract import check
from .experiments.figures.allocation import plot_allocation
from .experiments.figures.convergence import plot_convergence
from .experiments.figures.feedback_graph import draw_graph
from .experiments.figures.history import plot_plays_over_time
from .experiments.identify import Identification, identify
from .experiments.logs.advice import Advice
from .experiments.logs.advise import advise
from .experiments.logs.replay import replay
from .experiments.logs.result import Replay
from .experiments.result import Result
from .experiments.simulate import simulate
from .experiments.storage.loading import load_results
from .experiments.sweep import run_experiment, sweep
from .experiments.sweep_result import Sweep
from .experiments.validate import validate
from .lowerbounds.dispatch import lower_bound
from .lowerbounds.exploration.hardness import (
    Hardness,
    hardness,
    is_epsilon_optimal,
    least_epsilon,
    value_loss,
)
from .lowerbounds.exploration.samples import sample_bound
from .lowerbounds.guarantees.curves import RegretCurve, minimax_bound
from .lowerbounds.guarantees.drifting import drift_bound
from .lowerbounds.guarantees.functions import RegretBound, RegretBounds
from .lowerbounds.guarantees.pac import pac_sample_bound
from .lowerbounds.result import LowerBound
from .lowerbounds.saved import load_bound
from .lowerbounds.sensitivity import Sensitivity, sensitivity
from .oracles.backends.recording import record_models
from .oracles.exploration.stratified import Stratified
from .oracles.graphs.graph import FeedbackGraph
from .oracles.graphs.numbers import graph_numbers
from .oracles.regions.region import Region
from .oracles.sets.base import ActionSet
from .oracles.sets.knapsack import Knapsack
from .oracles.sets.listed import Listed
from .oracles.sets.matchings.bipartite import Matchings
from .oracles.sets.matroids.laminar import Laminar, Partition
from .oracles.sets.matroids.matroid import Matroid
from .oracles.sets.matroids.transversal import Transversal
from .oracles.sets.matroids.trees import SpanningTrees
from .oracles.sets.msets import MSets
from .oracles.sets.polytope import Polytope
from .oracles.sets.routes.paths import Paths
from .oracles.triggered.linked import ApproximationOracle
from .policies.adversarial.combexp import CombExp
from .policies.adversarial.fpl import FPL
from .policies.adversarial.osmd import OSMD
from .policies.base import Policy
from .policies.baselines import Fixed, Random
from .policies.classic.exp3 import Exp3
from .policies.classic.greedy import EpsilonGreedy
from .policies.classic.klucb import KLUCB, UCBoostD, UCBoostEpsilon
from .policies.classic.thompson import Thompson
from .policies.classic.ucb import UCB1
from .policies.combinatorial.cts import CTS
from .policies.combinatorial.cucb import CUCB
from .policies.combinatorial.cucbv import CUCBV
from .policies.combinatorial.escb import AESCB, ESCB, ESCBKL
from .policies.correlated.gaussian import BGCTS, CTSGaussian
from .policies.correlated.olsucb import OLSUCB
from .policies.correlated.posterior import CorrelatedTS
from .policies.drifting.adapteve import AdaptEvE
from .policies.drifting.cducb import CDUCB, CUSUMUCB, PHTUCB
from .policies.drifting.combinatorial import CDCTS, CDCUCB, DCTS, DCUCB, SWCTS, SWCUCB
from .policies.drifting.detectors import CUSUM, PageHinkley
from .policies.drifting.passive import DUCB, SWUCB, Rexp3
from .policies.exploration.clucb import CLUCB, CLUCBPAC
from .policies.exploration.coci import COCI
from .policies.exploration.csar import CSAR
from .policies.exploration.elimination import ExactExpGap, NaiveI, PACSamplePrune
from .policies.exploration.search import Search
from .policies.exploration.track import TrackAndStop
from .policies.graphs.dominating import UCBLP, EpsilonGreedyLP
from .policies.graphs.elimination import GraphElimination
from .policies.graphs.exponential import ELP, Exp3G, Exp3SET
from .policies.graphs.ids import IDSLP, IDSN, IDSNLP
from .policies.graphs.sweeps import SweepElimination
from .policies.graphs.thompson import TSN, TSU
from .policies.graphs.tracking import LPTracking
from .policies.graphs.ucb_n import UCBN, UCBMaxN
from .policies.index import index_policy
from .policies.layers.saving import load_learner
from .policies.linear.lints import LinTS
from .policies.linear.linucb import LinUCB
from .policies.live import Learner
from .policies.ossb.policy import OSSB
from .policies.own_parts import compiled_escb, compiled_oracle
from .policies.parts.joint import escb_optimiser
from .policies.replication.klucb import ClusterKLUCB
from .policies.structured.cklucb import CKLUCB
from .policies.structured.general import StructuredIMED
from .policies.structured.imed import IMED
from .policies.structured.unimodal import OSUB, UTS
from .policies.theorems import regret_bounds
from .policies.triggered.c3ucb import C3UCB
from .policies.triggered.cascade import CascadeKLUCB, CascadeUCB1, CombCascade
from .policies.triggered.gcb import GCB
from .policies.triggered.online_greedy import OGLUCB, OGUCB
from .policies.triggered.sdcb import SDCB, LazySDCB

__version__: str
__all__ = [
    "AESCB",
    "BGCTS",
    "C3UCB",
    "CDCTS",
    "CDCUCB",
    "CDUCB",
    "CKLUCB",
    "CLUCB",
    "CLUCBPAC",
    "COCI",
    "CSAR",
    "CTS",
    "CUCB",
    "CUCBV",
    "CUSUM",
    "CUSUMUCB",
    "DCTS",
    "DCUCB",
    "DUCB",
    "ELP",
    "ESCB",
    "ESCBKL",
    "FPL",
    "GCB",
    "IDSLP",
    "IDSN",
    "IDSNLP",
    "IMED",
    "KLUCB",
    "OGLUCB",
    "OGUCB",
    "OLSUCB",
    "OSMD",
    "OSSB",
    "OSUB",
    "PHTUCB",
    "SDCB",
    "SWCTS",
    "SWCUCB",
    "SWUCB",
    "TSN",
    "TSU",
    "UCB1",
    "UCBLP",
    "UCBN",
    "UTS",
    "ActionSet",
    "AdaptEvE",
    "Adversarial",
    "Advice",
    "ApproximationOracle",
    "Audit",
    "Bandit",
    "Bernoulli",
    "Beta",
    "BipartiteBandit",
    "BipartiteStructure",
    "CTSGaussian",
    "Cascade",
    "CascadeKLUCB",
    "CascadeStructure",
    "CascadeUCB1",
    "CertificateError",
    "ClusterKLUCB",
    "CombCascade",
    "CombExp",
    "Comparison",
    "ContextualCascade",
    "ContextualCascadeStructure",
    "ConvexSet",
    "CorrelatedStructure",
    "CorrelatedTS",
    "Coverage",
    "CoverageStructure",
    "EpsilonGreedy",
    "EpsilonGreedyLP",
    "ErdosRenyiBandit",
    "ExactExpGap",
    "Exp3",
    "Exp3G",
    "Exp3SET",
    "ExpectedUtility",
    "Exponential",
    "Family",
    "Feedback",
    "FeedbackGraph",
    "Finite",
    "FiniteSet",
    "Fitted",
    "Fixed",
    "Flipping",
    "Gaussian",
    "GraphBandit",
    "GraphElimination",
    "GraphStructure",
    "GreedyProblem",
    "GreedyStructure",
    "Hardness",
    "Identification",
    "Influence",
    "InfluenceStructure",
    "InputError",
    "KMax",
    "KMaxStructure",
    "Knapsack",
    "LPTracking",
    "Laminar",
    "LazySDCB",
    "Learner",
    "LinTS",
    "LinUCB",
    "Linear",
    "Lipschitz",
    "Listed",
    "Log",
    "LowerBound",
    "MSets",
    "Matchings",
    "MatrixStructure",
    "Matroid",
    "MeansSet",
    "MonitoringStructure",
    "Multimodal",
    "NaiveI",
    "NoFeasibleAction",
    "OracleProblem",
    "OracleStructure",
    "PACSamplePrune",
    "PageHinkley",
    "PartialMonitoring",
    "Partition",
    "Paths",
    "Piecewise",
    "Poisson",
    "Policy",
    "Polyhedron",
    "Polytope",
    "PrefixFeedback",
    "Problem",
    "Random",
    "Region",
    "RegretBound",
    "RegretBounds",
    "RegretCurve",
    "Replay",
    "Replication",
    "ReplicationStructure",
    "Result",
    "Rewards",
    "Rexp3",
    "Search",
    "SemiBandit",
    "SemiBanditStructure",
    "Sensitivity",
    "SideObservations",
    "Sleeping",
    "SolverError",
    "SpanningTrees",
    "Sparse",
    "Stratified",
    "Structure",
    "StructuredBandit",
    "StructuredBanditStructure",
    "StructuredIMED",
    "SumStructure",
    "Sweep",
    "SweepElimination",
    "Switching",
    "ThinData",
    "Thompson",
    "TrackAndStop",
    "Transversal",
    "UCBMaxN",
    "UCBoostD",
    "UCBoostEpsilon",
    "Uniform",
    "Unimodal",
    "Union",
    "UtilityStructure",
    "VaryingGraphBandit",
    "VaryingStructure",
    "advise",
    "bandit_structure",
    "check",
    "compare",
    "compiled",
    "compiled_escb",
    "compiled_oracle",
    "draw_graph",
    "drift_bound",
    "escb_optimiser",
    "examples",
    "fit",
    "graph_numbers",
    "hardness",
    "identify",
    "index_policy",
    "is_epsilon_optimal",
    "jit",
    "least_epsilon",
    "load",
    "load_bound",
    "load_learner",
    "load_results",
    "lower_bound",
    "minimax_bound",
    "models",
    "oracles",
    "pac_sample_bound",
    "plot_allocation",
    "plot_convergence",
    "plot_plays_over_time",
    "read_graph",
    "read_log",
    "read_table",
    "record_models",
    "regret_bounds",
    "replay",
    "run_experiment",
    "sample_bound",
    "save",
    "sensitivity",
    "simulate",
    "sweep",
    "to_gymnasium",
    "validate",
    "value_loss",
]
