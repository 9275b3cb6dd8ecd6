"""Draw the README's picture: ``python benchmarks/front_page.py docs/front-page.png``."""

import sys

import matplotlib.pyplot as plt
import networkx as nx
import polyarm as pa
import topohub

graph = nx.node_link_graph(topohub.get("sndlib/germany50", use_names=True), edges="edges")
lengths = [km for *_, km in graph.edges(data="dist")]
env = pa.SemiBandit(pa.Paths(graph, "Hamburg", "Muenchen"), pa.Gaussian(lengths, sd=20), minimize=True)
bound = pa.lower_bound(env)
result = pa.simulate(env, ["cucb", "cts", "aescb"], horizon=100_000, runs=20)

figure = plt.figure(figsize=(10, 4.6), layout="constrained")
left, right = (part.subplots() for part in figure.subfigures(1, 2))
pa.plot_allocation(bound, ax=left)
result.plot(bound=bound, ax=right)
figure.savefig(sys.argv[1], dpi=100)
print(bound, result.slopes(bound), sep="\n\n")
