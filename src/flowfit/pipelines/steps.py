"""A node that Kedro-Viz and `--from-nodes` know by the name of its function."""

from collections.abc import Callable
from typing import Any

from kedro.pipeline import Node


def step(namespace: str, function: Callable[..., Any], inputs: Any, outputs: Any) -> Node:
    """Return the node `namespace.function`."""
    return Node(function, inputs, outputs, name=function.__name__, namespace=namespace)
