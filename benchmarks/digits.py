"""Trains a small network on scikit-learn's digits, and scores every precision on held-out ones.

    pip install scikit-learn
    python -m benchmarks.digits FOLDER

The digits are the UCI optical recognition set of E. Alpaydin and C. Kaynak.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import onnx.parser
from onnx import numpy_helper

import harness

NETWORK = """<ir_version: 9, opset_import: ["" : 18]>
digits (float[1, 64] pixels) => (float[1, 10] scores) {
    sums = Gemm(pixels, w0, b0)
    hidden = Relu(sums)
    scores = Gemm(hidden, w1, b1)
}"""


def train(folder: Path) -> float:
    """Writes the model and the held-out samples. Returns scikit-learn's own top-1 on them."""
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split
    from sklearn.neural_network import MLPClassifier

    pixels, labels = load_digits(return_X_y=True)
    x, test_x, y, test_y = train_test_split(pixels / 16, labels, test_size=0.5, random_state=0)
    network = MLPClassifier(hidden_layer_sizes=(32,), max_iter=1000, random_state=0).fit(x, y)
    proto = onnx.parser.parse_model(NETWORK)
    for prefix, arrays in (("w", network.coefs_), ("b", network.intercepts_)):
        for layer, array in enumerate(arrays):
            weights = numpy_helper.from_array(array.astype(np.float32), f"{prefix}{layer}")
            proto.graph.initializer.append(weights)
    onnx.save(proto, folder / "digits.onnx")
    np.savez(folder / "digits.npz", pixels=test_x, labels=test_y)
    return network.score(test_x, test_y)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    print(f"scikit-learn's top-1: {train(folder):.6f}")
    results = harness.run(
        folder / "digits.onnx",
        dataset=folder / "digits.npz",
        device="host",
        precision="fp32,highp,mediump,f16",
        emulate_mediump=True,
        quick=True,
        results=folder / "results",
    )
    shown = ["precision", "emulated", "status", "top1", "reference_top1", "top5", "flips"]
    print(results[shown].to_string(index=False), results.attrs["report"], sep="\n")
    single = results[results["precision"] == "fp32"].iloc[0]
    sys.exit(bool(single["top1"] != single["reference_top1"]))


if __name__ == "__main__":
    main()
