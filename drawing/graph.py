"""Graphs of regions, held as arrays of edges."""

import numpy as np
from scipy import sparse


def components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each of `count` nodes, the number of its connected component, counted from 0 in order of appearance."""
    edges = sparse.coo_matrix((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return sparse.csgraph.connected_components(edges, directed=False)[1]


def maxima(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """By group, the highest value, or 0."""
    highest = np.zeros(count, values.dtype)
    np.maximum.at(highest, groups, values)
    return highest


def distinct_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct (first, second) in ascending order, and for each given pair its place among them."""
    span = int(second.max(initial=0)) + 1
    keys, places = np.unique(first.astype(np.int64) * span + second, return_inverse=True)
    return keys // span, keys % span, places


def propagate(seeds: np.ndarray, first: np.ndarray, second: np.ndarray, affinity: np.ndarray) -> np.ndarray:
    """Extend `seeds`, a label or 0 for each node, along edges. Nodes with no path to a seed keep 0.

    This is Borůvka's spanning forest with parallel edges summed: in each round, every group that has no label
    joins the neighbour to which it is most strongly tied.
    """
    offset = int(seeds.max(initial=0)) + 1
    count = offset + len(seeds)
    groups = np.where(seeds > 0, seeds, np.arange(offset, count))
    source, target, weight = groups[np.r_[first, second]], groups[np.r_[second, first]], np.r_[affinity, affinity]
    while (live := (source >= offset) & (source != target) & (weight > 0)).any():
        source, target, places = distinct_pairs(source[live], target[live])
        weight = np.bincount(places, weight[live])
        best = np.flatnonzero(weight == maxima(source, weight, count)[source])
        best = best[np.unique(source[best], return_index=True)[1]]
        joined = components(count, source[best], target[best])
        # A group is named after its lowest node, which is its label if it has one.
        lowest = np.unique(joined, return_index=True)[1][joined]
        groups, source, target = lowest[groups], lowest[source], lowest[target]
    return np.where(groups < offset, groups, 0)


def minimum_cut(gains: np.ndarray, first: np.ndarray, second: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The nodes with the highest sum of `gains`, less the `costs` of the edges that leave them, in whole numbers."""
    nodes, source, sink = np.arange(len(gains)), len(gains), len(gains) + 1
    tails, heads = (
        np.r_[first, second, np.where(gains > 0, source, nodes)],
        np.r_[second, first, np.where(gains > 0, nodes, sink)],
    )
    capacities = np.rint(np.r_[costs, costs, np.abs(gains)]).astype(np.int32)
    network = sparse.csr_matrix((capacities, (tails, heads)), shape=(sink + 1, sink + 1))
    unused = network - sparse.csgraph.maximum_flow(network, source, sink).flow > 0
    return np.isin(nodes, sparse.csgraph.breadth_first_order(unused, source, return_predecessors=False))
