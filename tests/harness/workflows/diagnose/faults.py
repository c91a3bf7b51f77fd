"""Faults of the strict driver, small models to meet them, and what a diagnosis should say."""

from dataclasses import dataclass

import numpy as np

from tests.backend.graphs import save_model

CONVOLUTIONS = ("finish(",)
DEPTHWISE = ("finish(", "strips")


def save_network(path):
    """A stem, a residual block and a projection. Nodes are called make_OUTPUT."""
    return save_model(
        path,
        """a = Conv<pads=[1,1,1,1]>(x, wa, ba); stem = Relu(a);
        b = Conv<pads=[1,1,1,1], group=8>(stem, wb, bb); depth = Relu(b);
        c = Conv<pads=[1,1,1,1]>(depth, wc); sum = Add(c, stem);
        pool = MaxPool<kernel_shape=[2,2], strides=[2,2]>(sum);
        y = Conv(pool, wy)""",
        x=(1, 3, 12, 12),
        wa=(8, 3, 3, 3),
        ba=(8,),
        wb=(8, 1, 3, 3),
        bb=(8,),
        wc=(8, 8, 3, 3),
        wy=(6, 8, 1, 1),
    )


def save_chain(path, gains, shift=0.0):
    """1x1 convolutions, make_c0 to make_y, each of which multiplies its values by about its gain.

    The second adds `shift` and the third takes it off again, which costs half its low bits.
    """
    random = np.random.default_rng(2)
    names = ["x", *(f"c{n}" for n in range(len(gains) - 1)), "y"]
    tensors = {}
    for n, gain in enumerate(gains):
        rotation = np.linalg.qr(random.standard_normal((8, 8)))[0]
        tensors[f"w{n}"] = gain * rotation.reshape(8, 8, 1, 1)
        tensors[f"b{n}"] = {1: np.ones(8), 2: -gain * rotation.sum(1)}.get(n, np.zeros(8)) * shift
    body = ";".join(f"{names[n + 1]} = Conv({names[n]}, w{n}, b{n})" for n in range(len(gains)))
    return save_model(path, body, x=(1, 8, 6, 6), **tensors)


@dataclass(frozen=True)
class Fault:
    settings: dict
    node: str
    pattern: str
    cure: str | None  # the profile key of the workaround
    options: tuple = ()

    def is_found_in(self, report):
        bad, cure = report["first_bad"], report["workaround"]
        said = bad["nodes"][0], bad["pattern"], bad["cause"], cure and list(cure["settings"])
        return said == (self.node, self.pattern, "driver", self.cure and [self.cure])


FAULTS = {
    "+0.5 on half convolutions": Fault(
        {"plus": 0.5, "in_shaders_with": CONVOLUTIONS, "only_half": 1},
        "make_a",
        "constant offset",
        "precision",
    ),
    "lost upload": Fault({"lose_batched_uploads": 1}, "make_a", "zeros", "single_uploads"),
    "corrupt linear images": Fault(
        {"linear_images": "corrupt"}, "make_a", "swapped channels", "tiling", ("--tiling=linear",)
    ),
    "memory reuse": Fault(
        {"plus": "nan", "when": "reused"}, "make_b", "NaN or Inf", "reuse_memory"
    ),
    "memory reuse, hidden by a look": Fault(
        {"times": 0, "when": "just_read"}, "make_b", "zeros", "reuse_memory"
    ),
    "a fifth of runs": Fault(
        {"times": 2, "in_shaders_with": DEPTHWISE, "only_workgroup": 32, "share_of_runs": 0.2},
        "make_b",
        "differs between runs",
        "workgroup",
    ),
    "scale in half depthwise": Fault(
        {"times": 1.25, "in_shaders_with": DEPTHWISE, "only_half": 1}, "make_b", "scale", "precise"
    ),
    "one channel of a fused residual": Fault(
        {"times": (1, 1, -1, 1), "in_shaders_with": ("finish(", "other_texel(")},
        "make_c",
        "some channels",
        "fuse",
    ),
    "first column": Fault(
        {"plus": 3, "in_shaders_with": DEPTHWISE, "only_first_column": 1}, "make_b", "edges", None
    ),
}
