"""Scores how likely each block is to be main content, with gradient-boosted trees.

The first stage looks at each block. The second also sees how the first scored its surroundings, so that the text is
kept or dropped in whole parts. `benchmarks/train_text_model.py` writes the trees, from the labelled pages of WCXB
(Murrough Foley, CC BY 4.0) and of Scrapinghub's article extraction benchmark (MIT).
"""

from functools import cache
from pathlib import Path

import numpy as np

from crawler.text.features import Numbers, PageFeatures

MODEL_FILE = Path(__file__).with_name("block_model.npz")
_BLOCKS_PER_BATCH = 2000


def scores_of(features: PageFeatures) -> Numbers:
    matrix = features.matrix()
    context = features.context(_predict("first", matrix))
    return _predict("second", np.column_stack([matrix, context]))


@cache
def _arrays() -> dict[str, Numbers]:
    with np.load(MODEL_FILE) as file:
        return dict(file)


def _predict(stage: str, matrix: Numbers) -> Numbers:
    """Walk all trees at once. Each tree is complete, and the children of its node n are 2n + 1 and 2n + 2."""
    features, thresholds, leaves = (_arrays()[f"{stage}_{name}"] for name in ("features", "thresholds", "leaves"))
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
