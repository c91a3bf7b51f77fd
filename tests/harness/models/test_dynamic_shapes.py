"""--shape on a model with several inputs, and the inputs that are generated for it."""

from pathlib import Path

import numpy as np
import pytest
from onnx import helper

from backend.errors import InputError
from backend.onnx_import import load_model
from harness.models import model_inputs
from tests.harness.datasets.classifiers import save_graph

WORDS = 11


@pytest.fixture
def embedder(tmp_path):
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["rows"]),
        helper.make_node("Cast", ["mask"], ["kept"], to=1),
        helper.make_node("Unsqueeze", ["kept", "last"], ["column"]),
        helper.make_node("Mul", ["rows", "column"], ["y"]),
    ]
    inputs = dict.fromkeys(("ids", "mask"), ("int64", ("batch", "tokens")))
    outputs = {"y": ("float32", ("batch", "tokens", 4))}
    table = np.random.default_rng(0).standard_normal((WORDS, 4), "f4")
    return save_graph(tmp_path / "embed.onnx", nodes, inputs, outputs, table=table, last=[2])


def test_a_sweep_of_one_input_sets_the_others_and_is_charted(bench, embedder):
    sweep = ("--shape", "ids=2x4", "--shape", "ids=2x12")
    done = bench("run", embedder, *sweep, "--precision=fp32", "--quick", "--json")
    assert [(row["shape"], row["status"]) for row in done.json["results"]] == [
        ("ids=2x4,mask=2x4", "ok"),
        ("ids=2x12,mask=2x12", "ok"),
    ]
    assert 'data-chart="sweep"' in Path(done.json["report"]).read_text(encoding="utf-8")


def test_a_dimension_left_unset_is_named(embedder):
    with pytest.raises(InputError, match=r"ids has the dynamic shape batch x tokens.*--shape ids="):
        load_model(embedder)


def test_generated_token_ids_are_in_range_and_the_mask_pads(embedder):
    inputs = model_inputs(load_model(embedder, {"mask": (1, 400)}), None)
    assert set(inputs["ids"].ravel()) == set(range(WORDS))
    assert inputs["mask"].tolist() == [[1] * 300 + [0] * 100]
