"""Writes any sum of decision trees as one ONNX node.

The general converters walk every node in Python and take seconds on a forest, which is as
long as the whole search.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper


@dataclass
class Tree:
    """Arrays by node, the root first. A row goes left where its feature is <= the threshold."""

    features: NDArray[Any]
    thresholds: NDArray[Any]
    left: NDArray[Any]  # negative at a leaf
    right: NDArray[Any]
    values: NDArray[Any]  # node by class


def sklearn_tree(estimator: Any, values: NDArray[Any]) -> Tree:
    tree = estimator.tree_
    return Tree(tree.feature, tree.threshold, tree.children_left, tree.children_right, values)


def lightgbm_tree(root: dict[str, Any], direction: NDArray[Any]) -> Tree:
    """`direction` is what one unit of this tree's output adds to each class."""
    nodes, rows = [root], []
    for node in nodes:
        if "leaf_value" in node:
            rows.append((0, 0.0, -1, -1, node["leaf_value"]))
        else:
            rows.append((node["split_feature"], node["threshold"], len(nodes), len(nodes) + 1, 0))
            nodes += [node["left_child"], node["right_child"]]
    features, thresholds, left, right, outputs = map(np.array, zip(*rows, strict=True))
    return Tree(features, thresholds, left, right, np.outer(outputs, direction))


def trees_to_onnx(trees: Iterable[Tree], base: NDArray[Any], width: int) -> bytes:
    trees = list(trees)
    features, exact, left, right, values = (
        np.concatenate([getattr(tree, part) for tree in trees])
        for part in ("features", "thresholds", "left", "right", "values")
    )
    tree_ids = np.repeat(np.arange(len(trees)), [len(tree.left) for tree in trees])
    node_ids = np.concatenate([np.arange(len(tree.left)) for tree in trees])
    # Rounding down keeps `input <= threshold` true for exactly the same float32 inputs.
    thresholds = exact.astype(np.float32)
    thresholds = np.where(thresholds > exact, np.nextafter(thresholds, -np.inf), thresholds)
    is_leaf = left < 0
    # Every leaf names the first class, because a leaf with no target is an error.
    leaves, classes = np.nonzero(is_leaf[:, None] & ((values != 0) | (np.arange(len(base)) == 0)))

    node = helper.make_node(
        "TreeEnsembleRegressor", ["inputs"], ["scores"], domain="ai.onnx.ml", n_targets=len(base)
    )
    modes = [b"LEAF" if leaf else b"BRANCH_LEQ" for leaf in is_leaf.tolist()]
    node.attribute.add(name="nodes_modes", type="STRINGS", strings=modes)
    for name, array in {
        "nodes_treeids": tree_ids,
        "nodes_nodeids": node_ids,
        "nodes_featureids": features.clip(0),
        "nodes_truenodeids": left.clip(0),
        "nodes_falsenodeids": right.clip(0),
        "target_treeids": tree_ids[leaves],
        "target_nodeids": node_ids[leaves],
        "target_ids": classes,
    }.items():
        node.attribute.add(name=name, type="INTS", ints=array.tolist())
    for name, array in {
        "nodes_values": thresholds,
        "target_weights": values[leaves, classes],
        "base_values": base,
    }.items():
        node.attribute.add(name=name, type="FLOATS", floats=array.tolist())
    graph = helper.make_graph(
        [node],
        "trees",
        [helper.make_tensor_value_info("inputs", TensorProto.FLOAT, [None, width])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [None, len(base)])],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
