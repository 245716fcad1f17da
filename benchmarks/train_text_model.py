"""Trains the model that scores blocks of text, and writes crawler/text/block_model.npz.

    pip install lightgbm
    python -m benchmarks.train_text_model DATA

`labelled_pages.py` describes DATA, and says which sites are held out. `extraction.py` scores the model on those.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.labelled_pages import html_of, is_held_out, labels_in, words_of
from crawler import tree, urls
from crawler.text.block_model import MODEL_FILE
from crawler.text.blocks import layout_of
from crawler.text.content import readable_blocks
from crawler.text.features import PageFeatures
from crawler.text.outline import outline_of
from crawler.tree.parsing import to_xml

DEPTH, ROUNDS = 6, 260
PARAMETERS = {
    "objective": "cross_entropy", "max_depth": DEPTH, "num_leaves": 32, "learning_rate": 0.05, "feature_fraction": 0.15,
    "min_data_in_leaf": 60, "min_sum_hessian_in_leaf": 60, "lambda_l2": 100, "max_bin": 31, "use_missing": False,
    "num_threads": 1, "seed": 1, "deterministic": True, "force_col_wise": True, "verbose": -1,
}  # fmt: skip


@dataclass
class Example:
    """A page. `labels` says how much of each block is in the right text, and `weights` how much that matters."""

    matrix: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


def labels_of(blocks, text):
    """Return the share of each block that is in the text. Each part of the text is given to only one block."""
    wanted, block_words = words_of(text), [words_of(block.text) for block in blocks]
    shingles = {size: Counter(zip(*(wanted[n:] for n in range(size)), strict=False)) for size in (1, 2, 3)}
    lines = Counter(tuple(words_of(line)) for line in text.splitlines())
    labels = np.zeros(len(blocks))
    for position, words in enumerate(block_words):
        if len(words) > 3:
            own = Counter(zip(words, words[1:], words[2:], strict=False))
            found = own & shingles[3]
            labels[position] = found.total() / own.total()
            if labels[position] > 0.6:
                shingles[3].subtract(found)
    long = labels > 0.5
    for position, words in enumerate(block_words):
        if 0 < len(words) <= 3:
            # A few words may be anywhere by chance, so they count only as a whole line, or next to a longer match.
            is_near = long[max(0, position - 3) : position + 4].any()
            is_line = lines[tuple(words)] > 0 and (len(words) > 1 or is_near)
            if is_line or (is_near and shingles[len(words)][tuple(words)] > 0):
                labels[position] = 1
                shingles[len(words)][tuple(words)] -= 1
                lines[tuple(words)] -= is_near
    return labels


def example_of(root, text):
    layout = layout_of(root)
    if not (blocks := readable_blocks(layout)):
        return None
    features = PageFeatures(root, layout.boxes, blocks, outline_of(root, layout.boxes, blocks))
    labels, sizes = labels_of(blocks, text), np.array([len(words_of(block.text)) + 1 for block in blocks])
    wanted = len(words_of(text))
    # Every page counts the same in the score. One whose right text is mostly not in its HTML teaches little.
    weights = sizes / max(wanted, 0.15 * sizes.sum(), 50) * min(1, labels @ sizes / (wanted + 1)) ** 2
    return Example(features.matrix(), labels, 300 * np.minimum(weights, 0.1))


def fit(examples):
    import lightgbm

    matrix, labels, weights = (
        np.concatenate([getattr(page, name) for page in examples]) for name in ("matrix", "labels", "weights")
    )
    return lightgbm.train(PARAMETERS, lightgbm.Dataset(matrix, labels, weight=weights), ROUNDS)


def arrays_of(model):
    """Write each tree as a complete binary tree. A leaf above the last level always sends a block to the left."""
    trees, splits = model.dump_model()["tree_info"], 2**DEPTH - 1
    features = np.zeros((len(trees), splits), np.int16)
    thresholds, leaves = np.full((len(trees), splits), np.inf), np.zeros((len(trees), splits + 1), np.float32)
    pending = [(number, 0, info["tree_structure"]) for number, info in enumerate(trees)]
    while pending:
        number, place, node = pending.pop()
        if place >= splits:
            leaves[number, place - splits] = node["leaf_value"]
        elif "leaf_value" in node:
            pending.append((number, 2 * place + 1, node))
        else:
            features[number, place], thresholds[number, place] = node["split_feature"], node["threshold"]
            pending += [(number, 2 * place + 1, node["left_child"]), (number, 2 * place + 2, node["right_child"])]
    return {"features": features, "thresholds": thresholds, "leaves": leaves}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    data, examples = parser.parse_args().data, []
    for folder, column in ((data / "pages", "text"), (data / "articles", "articleBody")):
        for key, page in labels_in(folder).items():
            if not is_held_out(page["url"]):
                root = tree.parse(to_xml(html_of(folder, key), page["url"], "utf-8", urls.resolve, 1500))
                examples.append(example_of(root, page[column]))
    np.savez_compressed(MODEL_FILE, **arrays_of(fit([example for example in examples if example])))


if __name__ == "__main__":
    main()
