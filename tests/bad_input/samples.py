"""One sound file of each kind that vkbench reads, and the command that reads it."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from harness.tunings.files import Key, Tuning
from tests.backend.tflite import files as litert

TESTS = Path(__file__).parents[1]
APART = TESTS / "harness/models/files/apart"
STORED = "bench-results/runs/20270102-174944-222-52ec2e"
RUN = "run m.onnx --device host --quick"
TEXTS = {
    "p.toml": 'inherits = "parent.toml"\nworkgroup = 32\n[limits]\nimage_2d = 4096\n',
    "parent.toml": 'inherits = "pixel10"\nprecision = "highp"\n',
    "suite.toml": 'devices = "host"\n[budget]\nseconds = 2.5\n[variants]\nworkgroup = [32]\n'
    '[[models]]\npath = "m.onnx"\ninput = "x.npz"\nshape = "x=1x3x4x4"\n',
    "rt.toml": 'binary = "program"\ntimeout_s = 9\narguments = ["{model}", "{runs}"]\n'
    "time_pattern = 'avg=([0-9.]+)'\nfiles = ['classes.txt']\n",
    "program": "#!/bin/sh\necho avg=1.5\n",
    "labels.csv": "file,label\ncat/a.png,cat\ndog/b.png,dog\nfox/c.png,fox\n",
    "classes.txt": "cat\ndog\nfox\n",
    "old.csv": "started,model,device,precision,median_ms,workgroup,max_rel_error,throttled\n"
    "2026-03-14 02:00,net,Pixel 9,highp,12.5,64,0.001,false\n"
    "2026-03-15 02:00,net,Pixel 9,highp,12.75,64,0.001,true\n",
    "bench-results/accepted/a.json": '[{"series": "3f2a9c01d7", "metric": "latency",\n'
    '"since": "2026-03-14T02:00:00Z", "until": "2026-03-14T02:00:00Z"}]\n',
}


@dataclass(frozen=True)
class Kind:
    file: str
    command: str
    text: bool = False
    left_out: bool = False  # a damaged one is named in a warning, and the command goes on


KINDS = {
    "onnx": Kind("m.onnx", RUN),
    "weights": Kind("apart.data", "run apart.onnx --device host"),
    "tflite": Kind("m.tflite", "run m.tflite --device host"),
    "task": Kind("m.task", "run m.task --device host"),
    "pte": Kind("m.pte", "run m.pte --device host"),
    "ptd": Kind("split.ptd", "run split.pte --device host"),
    "input": Kind("x.npz", f"{RUN} --input x.npz"),
    "profile": Kind("p.toml", f"{RUN} --profile p.toml", text=True),
    "parent": Kind("parent.toml", "profiles p.toml", text=True),
    "suite": Kind("suite.toml", "nightly suite.toml --check", text=True),
    "runtime": Kind("rt.toml", f"{RUN} --runtime rt.toml", text=True),
    "shader": Kind("mine/activation.glsl", f"{RUN} --shaders mine", text=True),
    "arrays": Kind("set.npz", f"{RUN} --dataset set.npz"),
    "image": Kind("images/cat/a.png", f"{RUN} --dataset images"),
    "labels": Kind("labels.csv", f"{RUN} --dataset images --labels labels.csv", text=True),
    "classes": Kind("classes.txt", f"{RUN} --dataset images --classes classes.txt", text=True),
    "tuning": Kind("tuned/m.tuning.json", f"{RUN} --tunings tuned", text=True),
    "csv": Kind("old.csv", "import old.csv --results new", text=True),
    "parquet": Kind("old.parquet", "import old.parquet --results new"),
    "manifest": Kind(f"{STORED}/run.json", "export out.csv --run latest", text=True),
    "table": Kind(f"{STORED}/results.parquet", "export out.csv --run latest"),
    "acceptance": Kind("bench-results/accepted/a.json", "accept --all", text=True, left_out=True),
}


def classifier(shape=("n", 3, "h", "w"), node="stem"):
    weights = np.random.default_rng(0).normal(0, 0.3, (3, 3, 3, 3)).astype(np.float32)
    graph = helper.make_graph(
        [
            helper.make_node("Conv", ["x", "w"], ["a"], node, pads=[1, 1, 1, 1]),
            helper.make_node("GlobalAveragePool", ["a"], ["b"], "pool"),
            helper.make_node("Flatten", ["b"], ["y"], "flat", axis=1),
        ],
        "classifier",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, (shape[0], 3))],
        [numpy_helper.from_array(weights, "w")],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)


def write_samples(folder):
    shutil.copytree(TESTS / "reports/store/store_v1", folder / "bench-results")
    shutil.copy(folder / STORED / "results.parquet", folder / "old.parquet")
    shutil.copy(TESTS / "harness/models/files/rows.pte", folder / "m.pte")
    shutil.copy(APART / "rows.plain.pte", folder / "split.pte")
    shutil.copy(APART / "_default_external_constant.ptd", folder / "split.ptd")
    key = Key(**dict.fromkeys(Key.model_fields, "some"))
    texts = TEXTS | {
        "tuned/m.tuning.json": Tuning(model="m", key=key, choices={}).model_dump_json(indent=2),
        "mine/activation.glsl": (TESTS.parent / "shaders/activation.glsl").read_text("utf-8"),
    }
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    onnx.save(classifier((1, 3, 4, 4)), folder / "m.onnx")
    onnx.save(classifier(), folder / "dynamic.onnx")
    (folder / "m.tflite").write_bytes(content := litert.classifier().content())
    (folder / "m.task").write_bytes(litert.bundle({"m.tflite": content}))
    apart = {"save_as_external_data": True, "location": "apart.data", "size_threshold": 0}
    onnx.save(classifier((1, 3, 4, 4)), folder / "apart.onnx", **apart)
    pixels = np.random.default_rng(0).random((3, 3, 4, 4), np.float32)
    np.savez(folder / "x.npz", x=pixels[:1])
    np.savez(folder / "set.npz", x=pixels, labels=np.arange(3))
    for name, image in zip(("cat/a", "dog/b", "fox/c"), pixels, strict=True):
        path = folder / f"images/{name}.png"
        path.parent.mkdir(parents=True)
        Image.fromarray((image.transpose(1, 2, 0) * 255).astype(np.uint8)).save(path)
