"""Edits to a folder of kernels, and a model in which one layer uses the edited kernel."""

from harness.models.network import Network

KERNEL, LAYER = "depthwise.comp", "spatial"
_MAIN = "void main() {"


def save_model(path, side=16):
    net = Network("blocks", side)
    x = net.conv("stem", net.input, 16, 3, activation="Relu")
    x = net.conv(LAYER, x, 16, 3, depthwise=True, activation="Relu")
    x = net.flatten("average", net.average("average", net.conv("mix", x, 16, 1)))
    path.write_bytes(net.finish(net.linear("last", x, 8)).SerializeToString())
    return path


def _start_with(folder, code):
    """Returns the line that was edited."""
    text = (folder / KERNEL).read_text()
    assert text.count(_MAIN) == 1, f"{KERNEL} no longer has '{_MAIN}'"
    (folder / KERNEL).write_text(text.replace(_MAIN, f"{_MAIN} {code}"))
    return text[: text.index(_MAIN)].count("\n") + 1


def slow_down(folder, steps):
    """Work that no compiler can drop. The mixing maps no other number to zero."""
    mix = "spin = (spin ^ (spin >> 15)) * 2246822519u;"
    loop = f"for (int turn = 0; turn < {steps}; turn++) {mix}"
    _start_with(folder, f"uint spin = gl_LocalInvocationIndex + 1u; {loop} if (spin == 0u) return;")


def make_incorrect(folder):
    _start_with(folder, "if (gl_LocalInvocationIndex % 2u == 1u) return;")


def spoil_result(folder, code):
    """`code` changes `v`, a finished sum at `pixel` and `slice`, but not in fp32."""
    text, call = (folder / KERNEL).read_text(), "finish(sums[r] + bias, pixel, slice);"
    assert text.count(call) == 1, f"{KERNEL} no longer has '{call}'"
    half = f"\n#ifndef PRECISION_FP32\n{code}\n#endif\n"
    spoiled = f"{{ real4 v = sums[r] + bias; {half} finish(v, pixel, slice); }}"
    (folder / KERNEL).write_text(text.replace(call, spoiled))


def make_invalid(folder):
    return _start_with(folder, "undeclared_name = 1;")
