"""Faults that only one kind of file can have, and the stated limits."""

import io
import os
import zipfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
from onnx import helper, numpy_helper
from PIL import Image

from tests.bad_input.samples import RUN, STORED, TEXTS, classifier
from tests.bad_input.trial import FINE, REFUSED, Case


def write(name, text):
    return lambda: Path(name).write_text(text, "utf-8")


def edit(name, old, new):
    return write(name, TEXTS[name].replace(old, new))


def claims(name, **shapes):
    """An .npz whose headers promise arrays that are not there."""

    def make():
        with zipfile.ZipFile(name, "w") as archive:
            for array, shape in shapes.items():
                header = io.BytesIO()
                facts = {"descr": "<f4", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(header, facts)
                archive.writestr(f"{array}.npy", header.getvalue())

    return make


def table(name, **columns):
    return lambda: pd.read_parquet(name).assign(**columns).to_parquet(name)


def inheritance():
    for level in range(1500):
        Path(f"{level}.toml").write_text(f'inherits = "{level + 1}.toml"')


def functions(calls):
    """Each of 40 functions calls the next so many times. With none, it calls itself."""

    def make():
        model = classifier((1, 3, 4, 4))
        model.opset_import.append(helper.make_opsetid("own", 1))
        model.graph.node[1].CopyFrom(helper.make_node("f0", ["a"], ["b"], domain="own"))
        for level in range(40):
            names = [str(step) for step in range(max(calls, 1) + 1)]
            op, domain = (f"f{level + bool(calls)}", "own") if level < 39 else ("Relu", "")
            nodes = [helper.make_node(op, [a], [b], domain=domain) for a, b in pairwise(names)]
            model.functions.append(
                helper.make_function(
                    "own", f"f{level}", ["0"], names[-1:], nodes, model.opset_import
                )
            )
        onnx.save(model, "m.onnx")

    return make


def large_constant():
    model = classifier((1, 3, 4, 4))
    model.graph.initializer.append(numpy_helper.from_array(np.array([2**20, 2**20]), "size"))
    model.graph.node.append(helper.make_node("ConstantOfShape", ["size"], ["z"]))
    model.graph.output.append(helper.make_empty_tensor_value_info("z"))
    onnx.save(model, "m.onnx")


def large_weights():
    model = onnx.load("apart.onnx", load_external_data=False)
    model.graph.initializer[0].dims[0] = 2**26
    del model.graph.initializer[0].external_data[1:]
    onnx.save(model, "apart.onnx")
    os.truncate("apart.data", 27 * 4 * 2**26)


def not_text():
    Path("m.onnx").write_bytes(Path("m.onnx").read_bytes().replace(b"stem", b"st\xe9m"))


def image(width, height):
    return lambda: Image.new("1", (width, height)).save("images/cat/a.png")


def link_back():
    for name in ("one", "two"):
        Path("images/cat", name).symlink_to("..")


IMAGES, ARRAYS, INPUT = (
    f"{RUN} --dataset images",
    f"{RUN} --dataset set.npz",
    f"{RUN} --input x.npz",
)
RUNTIME, SUITE, SIZED = f"{RUN} --runtime rt.toml", "nightly suite.toml --check", "run dynamic.onnx"
RESULTS, CSV, PARQUET = f"{STORED}/results.parquet", "import old.csv", "import old.parquet"
SHADERS = f"{RUN} --shaders mine"
MANY = ",".join(map(str, range(1, 2000)))
# The command, what is done to the samples first, and what the refusal says. None: it is accepted.
ROWS = [
    (RUN, functions(0), "m.onnx"),
    (RUN, functions(2), "m.onnx.*nodes"),
    (RUN, large_constant, "elements"),
    (RUN, not_text, "m.onnx.*UTF-8"),
    ("run apart.onnx", large_weights, "2 GiB"),
    (f"{SIZED} --shape x=1x3x99999x99999", None, "elements"),
    (f"{SIZED} --shape x=1x3x4x{'9' * 5000}", None, "--shape"),
    (f"{RUN} --workgroup {MANY}", None, "variants"),
    (f"{RUN} --workgroup {2**70}", None, "--workgroup"),
    ("run caf\udce9.onnx", lambda: Path("m.onnx").rename("caf\udce9.onnx"), "UTF-8"),
    ("run m.pt2", write("m.pt2", ""), "m.pt2.*torch.export.save"),
    ("run m.pt2", lambda: os.mkfifo("m.pt2"), "m.pt2.*pipe"),
    ("run m.pt2", lambda: (write("m.pt2", "")(), os.truncate("m.pt2", 1 << 40)), "2 GiB"),
    (INPUT, claims("x.npz", x=(1, 3, 10**6, 10**6)), "x.npz"),
    (INPUT, claims("x.npz", x=(1, 3, 4, 4)), "x.npz"),
    (INPUT, claims("x.npz", x=(-1, 3)), "x.npz"),
    (INPUT, lambda: np.savez("x.npz", x=np.array([{}])), "x.npz"),
    (INPUT, lambda: np.savez("x.npz", x=np.full((1, 3, 4, 4), "a")), "x.npz"),
    (ARRAYS, claims("set.npz", x=(10**12, 3, 4, 4), labels=(10**12,)), "set.npz"),
    (ARRAYS, claims("set.npz", x=(-1, 3, 4, 4), labels=(-1,)), "set.npz"),
    (IMAGES, image(1, 3_000_000), "a.png"),
    (IMAGES, image(17_000, 17_000), "a.png.*pixels"),
    (IMAGES, link_back, "link"),
    (IMAGES, lambda: Path("images/cat/a.png").rename("images/cat/caf\udce9.png"), "UTF-8"),
    (f"{IMAGES} --std 1e-300", None, "finite|--std"),
    (SHADERS, lambda: Path("mine").chmod(0), "mine.*denied"),
    (SHADERS, write("mine/activation.glsl", '#include "activation.glsl"'), "circle"),
    (SHADERS, write("mine/activation.glsl", '#include "./epilogue.glsl"'), "circle"),
    (f"{RUN} --tunings tuned", lambda: Path("tuned").chmod(0), "tuned.*(denied|not readable)"),
    ("profiles 0.toml", inheritance, "inherit"),
    ("profiles p.toml", edit("p.toml", "parent", "\\u0000"), "p.toml"),
    ("profiles p.toml", edit("p.toml", "parent", "~nobody_here/a"), "nobody_here"),
    ("profiles p.toml", edit("p.toml", "32", str(2**70)), "workgroup"),
    ("profiles p.toml", edit("p.toml", "workgroup = 32", 'description = "\\u001b[2J"'), None),
    (RUNTIME, edit("rt.toml", "avg=", "a{99999999999}"), "time_pattern"),
    (RUNTIME, edit("rt.toml", "avg=", "(" * 900), "time_pattern"),
    (RUNTIME, edit("rt.toml", "= 9", "= 1e300"), "timeout_s"),
    (RUNTIME, lambda: (Path("program").unlink(), os.mkfifo("program")), "program.*pipe"),
    (RUNTIME, edit("rt.toml", '"program"', '"~nobody_here/a"'), "nobody_here"),
    (SUITE, edit("suite.toml", "m.onnx", "~nobody_here/m.onnx"), "nobody_here"),
    (SUITE, edit("suite.toml", "x.npz", "\\u0000"), "suite.toml"),
    (CSV, edit("old.csv", "net", "n" * 200_000), "row 2"),
    (CSV, edit("old.csv", ",64,", ",-64,"), "workgroup"),
    (PARQUET, table("old.parquet", median_ms=-1.0), "median_ms"),
    (PARQUET, table("old.parquet", status="fine"), "status"),
    (PARQUET, table("old.parquet", started=5), "started"),
    (PARQUET, table("old.parquet", model=1.5, median_ms="quick"), "old.parquet"),
    ("compare fp32 highp", table(RESULTS, status="fine"), "results.parquet"),
    ("compare fp32 highp", table(RESULTS, model=None), "results.parquet"),
    ("report", table(RESULTS, run="../../escaped"), "results.parquet"),
    ("export out.csv --run latest", write(f"{STORED}/run.json", '{"format": 1e999}'), "run.json"),
    ("export out.csv", lambda: os.mkfifo("out.csv"), "out.csv"),
    (f"export {RESULTS}", None, "stored run"),
]


def special_cases():
    for number, (line, prepare, says) in enumerate(ROWS):
        statuses = FINE if says is None else REFUSED
        name = f"special: {number}, {line[:60]!r}"
        yield Case(name, line.split(), statuses, says or "", prepare or (lambda: None))
