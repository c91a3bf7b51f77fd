import re
from pathlib import Path

import pytest

from harness.workflows.nightly.suite import load_suite
from tests.backend.tflite.files import bundle, classifier
from tests.harness.small_models import save_conv

MODELS = 'models = ["net.onnx"]\n'
TABLE = '[[models]]\npath = "net.onnx"\n'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (MODELS + 'devcies = "all"', "devcies is not a key. Did you mean devices?"),
        (MODELS + 'precision = "fp32"', "precision .* precision under \\[variants\\]"),
        (MODELS + 'devices = "pixle10"', "devices: .*pixel10"),
        (MODELS + 'devices = "hots"', "devices: .*Did you mean host"),
        (MODELS + '[variants]\nprecision = "medump"', "variants.precision: .*mean mediump"),
        (MODELS + '[variants]\nshaders = "nowhere"', "variants.shaders: .*nowhere"),
        (MODELS + '[variants]\nruntime = "none.toml"', "variants.runtime: .*none.toml"),
        (MODELS + "[thresholds]\nlatency = 5", "thresholds.latency .* 0.05 is 5%"),
        (MODELS + '[budget]\nseconds = "ten"', "budget.seconds should be a valid number"),
        (TABLE + 'variants.storage = "textur"', r"models\[1\].variants.storage: .*mean texture"),
        (TABLE + 'dataset = "gone.npz"', r"models\[1\].dataset: .*gone.npz"),
        (TABLE + "limit = 5", r"models\[1\].dataset: .*limit needs"),
        (TABLE + 'dataset = "."\nmean = [124, 116, 104]', r"models\[1\].dataset: .*by 255"),
        (TABLE + TABLE, r"models\[2\].name: another model"),
        ('models = ["mobilenet_v9"]', r"models\[1\].path: .*mobilenet"),
        ('models = ["gone.onnx"]', r"models\[1\].path: .*gone.onnx"),
        ('[[models]]\nname = "net"', r"models\[1\].path: It is missing"),
        ("", "models is missing"),
        ("models = [", "is not valid TOML"),
    ],
)
def test_a_mistake_is_named_before_anything_is_touched(cli, root, text, said):
    save_conv(Path("net.onnx"))
    Path("suite.toml").write_text(text)
    assert re.match(f"error: suite.toml:? {said}", cli("nightly", "suite.toml", expect=2).stderr)
    assert not root.exists()


def test_each_model_of_a_bundle_has_series_of_its_own(tmp_path):
    net = classifier().content()
    (tmp_path / "app.task").write_bytes(bundle({"a.tflite": net, "b.tflite": net}))
    table = '[[models]]\npath = "app.task"\n'
    one = '[[models]]\npath = "app.task:b"\nname = "one"\n'
    (tmp_path / "suite.toml").write_text(f'{table}{table}name = "all"\n{one}')
    entries = load_suite(tmp_path / "suite.toml").entries
    assert [entry.name for entry in entries] == ["app.a", "app.b", "all.a", "all.b", "one"]
    assert [entry.options.models[0].rpartition(":")[2] for entry in entries] == list("ababb")


def test_a_model_overrides_the_suite_key_by_key(tmp_path):
    save_conv(tmp_path / "net.onnx")
    shared = 'devices = "pixel10"\n[variants]\nprecision = "f16"\nstorage = "texture"\n'
    own = 'name = "own"\ndevices = "host"\nvariants.storage = "buffer"\nthresholds.latency = 0.1\n'
    text = shared + TABLE + TABLE + own
    (tmp_path / "suite.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert [
        (
            e.name,
            *e.devices,
            *e.options.axes.precision,
            *e.options.axes.storage,
            e.thresholds.latency,
        )
        for e in load_suite(tmp_path / "suite.toml").entries
    ] == [("net", "pixel10", "f16", "texture", 0.03), ("own", "host", "f16", "buffer", 0.1)]
