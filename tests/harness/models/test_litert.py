""".tflite files and .task bundles, through the CLI."""

import shlex
import zipfile
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.backend.tflite.files import Net, bundle, classifier

QUICK = ("--device", "host", "--precision", "fp32", "--quick", "--json")


def said(done):
    return " ".join(done.text.split())


def two_signatures():
    net = Net()
    for name, op in (("squash", "TANH"), ("grow", "EXP")):
        if name == "grow":
            net.new_subgraph()
        net.op(op, net.input(1, 4))
        net.sign(name, ["x"], ["y"])
    return net.content()


def test_a_file_runs_with_its_own_names_and_layout(cli):
    net = classifier()
    Path("net.tflite").write_bytes(net.content())
    np.savez("in.npz", image=net.feeds[0])
    done = cli("run", "net.tflite", "--input", "in.npz", "--save-outputs", "out", *QUICK)
    (row,) = done.json["results"]
    assert (row["model"], row["status"], row["converted_from"]) == ("net", "ok", "LiteRT")
    assert "1x6x6x3" in row["shape"]
    np.testing.assert_allclose(np.load(row["outputs"])["scores"], net.expected[0], atol=1e-5)


def test_a_bundle_runs_each_model_and_a_part_names_one(cli):
    inner = bundle({"both.tflite": two_signatures(), "labels.txt": b"cat"})
    Path("app.task").write_bytes(bundle({"net.tflite": classifier().content(), "sub.task": inner}))
    rows = cli("run", "app.task", *QUICK).json["results"]
    assert [row["model"] for row in rows] == ["app.net", "app.sub.both.squash", "app.sub.both.grow"]
    (row,) = cli("run", "app.task:sub:both:grow", *QUICK).json["results"]
    assert (row["status"], row["model_hash"]) == ("ok", rows[2]["model_hash"])
    assert row["model_hash"] != rows[1]["model_hash"]
    assert "It has net, sub:both:squash," in said(cli("run", "app.task:nets", expect=2))
    assert "app.task:net" in said(cli("diagnose", "app.task", "--device", "host", expect=2))


def test_a_detector_is_refused_with_the_command_that_cuts_its_tail(cli):
    net, levels = Net(), {"dtype": "uint8", "levels": (0.1, 128)}
    x = net.input(1, 2, 2, 4, **levels)
    pool = {"filterWidth": 1, "filterHeight": 1, "strideW": 1, "strideH": 1}
    boxes = net.op("MAX_POOL_2D", x, out={"name": "raw/boxes", **levels}, **pool)
    (expected,) = net.interpret()
    net.op("TFLite_Detection_PostProcess", boxes, (4, 4), custom=b"", count=4)
    Path("ssd.tflite").write_bytes(net.content())
    refusal = said(cli("run", "ssd.tflite", expect=2))
    assert "1 tflite.TFLite_Detection_PostProcess" in refusal
    np.savez("in.npz", net.feeds[0])
    command = shlex.split(refusal[refusal.index("bench run ssd.tflite --outputs") :])[1:]
    (row,) = cli(*command, "--input=in.npz", "--save-outputs=out", *QUICK).json["results"]
    np.testing.assert_array_equal(np.load(row["outputs"])["raw/boxes"], expected, strict=True)


def test_operators_that_do_not_run_are_counted_by_type(cli):
    net = Net()
    x = net.op("ATAN2", net.op("ATAN2", *[net.input(2, 2, 2)] * 2), (2, 2, 2))
    x = net.op("FULLY_CONNECTED", x, (2, 2), None, weightsFormat=1)
    x = net.op("DEPTHWISE_CONV_2D", x, (1, 1, 1, 2), None, strideW=1, strideH=1)
    net.op("RESHAPE", x, [-1], out={"dtype": "string"})
    Path("odd.tflite").write_bytes(net.content())
    refusal = said(cli("run", "odd.tflite", expect=2))
    assert "2 tflite.ATAN2, first at ATAN2_0" in refusal
    assert "FULLY_CONNECTED with shuffled weights" in refusal
    assert "DEPTHWISE_CONV_2D of unknown shape" in refusal
    assert "RESHAPE on string values" in refusal


def endless_composite():
    net = Net()
    net.op("STABLEHLO_COMPOSITE", net.input(1))
    net.graph.operators[0].builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    net.graph.operators[0].builtinOptions2 = schema.StableHLOCompositeOptionsT("self", 0)
    return net.content()


def one_list_read_many_times():
    net = Net()
    x, sizes = net.input(1), net.constant(np.ones(50_000, np.int32))
    for _ in range(400):
        net.op("TILE", x, sizes)
    return net.content()


def huge_sparse_weights():
    net = Net()
    weights = net.tensor([2**28], data=np.ones(1, "f4"), sparsity=schema.SparsityParametersT())
    net.op("ADD", net.input(1), weights)
    return net.content()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.tflite", endless_composite(), "nested over 8 deep"),
        ("m.tflite", huge_sparse_weights(), "200 times its own size"),
        ("m.tflite", one_list_read_many_times(), "200 times its own size"),
        ("m.task", bundle({"a.tflite": bytes(10**6)}, zipfile.ZIP_DEFLATED), "20 times"),
        ("m.task", bundle({"a.task": bundle({"b.task": bundle({"c.task": b""})})}), "3 deep"),
        ("m.task", bundle({"labels.txt": b"cat"}), "from 1 to 256 .tflite models"),
    ],
    ids=range(6),
)
def test_a_small_file_cannot_stand_for_a_huge_one(cli, name, content, message):
    Path(name).write_bytes(content)
    assert message in said(cli("run", name, expect=2))
