"""Scores how likely each block is to be main content, with gradient-boosted trees.

`benchmarks/train_text_model.py` writes the trees, from the labelled pages of WCXB (Murrough Foley, CC BY 4.0) and of
Scrapinghub's article extraction benchmark (MIT).
"""

from functools import cache
from pathlib import Path

import numpy as np

from crawler.text.features import Numbers

MODEL_FILE = Path(__file__).with_name("block_model.npz")
_BLOCKS_PER_BATCH = 2000


def best_blocks(scores: Numbers, weights: Numbers) -> list[bool]:
    """Choose the blocks that give the best expected F1. So the cut-off is lower on a page where no score is high."""
    order = np.argsort(-scores)
    expected = np.cumsum((scores * weights)[order]) / (np.cumsum(weights[order]) + scores @ weights)
    chosen: list[bool] = (scores >= scores[order][expected.argmax()]).tolist()
    return chosen


@cache
def _arrays() -> dict[str, Numbers]:
    with np.load(MODEL_FILE) as file:
        return dict(file)


def scores_of(matrix: Numbers) -> Numbers:
    """Walk all trees at once. Each tree is complete, and the children of its node n are 2n + 1 and 2n + 2."""
    features, thresholds, leaves = (_arrays()[name] for name in ("features", "thresholds", "leaves"))
    count, splits = features.shape
    trees, sums = np.arange(count), []
    for start in range(0, len(matrix), _BLOCKS_PER_BATCH):
        rows = matrix[start : start + _BLOCKS_PER_BATCH]
        nodes = np.zeros((len(rows), count), dtype=np.intp)
        for _ in range(splits.bit_length()):
            values = np.take_along_axis(rows, features[trees, nodes].astype(np.intp), axis=1)
            nodes = 2 * nodes + 1 + (values > thresholds[trees, nodes])
        sums.append(leaves[trees, nodes - splits].sum(axis=1))
    scores: Numbers = 1 / (1 + np.exp(-np.concatenate(sums)))
    return scores
