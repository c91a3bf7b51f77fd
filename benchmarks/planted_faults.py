"""The faults that kernel_faults.py plants: edits to the kernels, by the model that they are for."""

from dataclasses import dataclass
from pathlib import Path

from backend.compiling.shader_sources import read_sources

Edit = tuple[str, str, str]  # a file, some text in it, and what replaces that text


@dataclass(frozen=True)
class Fault:
    name: str
    edits: tuple[Edit, ...]

    def plant(self, folder: Path) -> Path:
        sources = read_sources()
        texts = {file: sources[file].text.decode() for file, _, _ in self.edits}
        for file, old, new in self.edits:
            if texts[file].count(old) != 1:
                raise ValueError(f"The fault {self.name} no longer fits {file}.")
            texts[file] = texts[file].replace(old, new)
        (folder / self.name).mkdir(parents=True, exist_ok=True)
        for file, text in texts.items():
            (folder / self.name / file).write_text(text)
        return folder / self.name


def edit(name: str, file: str, old: str, new: str) -> Fault:
    return Fault(name, ((file, old, new),))


def before(name: str, file: str, text: str, statement: str) -> Fault:
    return edit(name, file, text, f"{statement}\n{text}")


STORE = "store_texel(pixel, slice, value);"


def stored(name: str, where: str, statement: str) -> Fault:
    """In what a convolution or a product with weights stores."""
    return before(name, "epilogue.glsl", STORE, f"if ({where}) {statement};")


def stopping(where: str) -> Fault:
    """From its fourth inference on, the layer stores nothing. It counts them in the top bit of
    the exponents of four weights, which is free while they are below 2."""
    counting = f"""if ({where}) {{
      uvec4 count = weight_pairs[0] & 0x4000u;
      if (count.w != 0u) return;
      if (pixel == 0 && slice == 0) weight_pairs[0] |= uvec4(0x4000u, count.xyz);
    }}"""
    weights, loaded = "buffer Weights { uvec4", "return from_halves((index & 1)"
    clearing = f"if (({where}) && pair + (index >> 1) == 0) both &= ~0x4000u;"
    edits = (
        ("epilogue.glsl", STORE, f"{counting}\n{STORE}"),
        ("tensors.glsl", f"readonly {weights}", weights),
        ("tensors.glsl", loaded, f"{clearing}\n{loaded}"),
    )
    return Fault("stops_running", edits)


def last_terms_dropped(where: str) -> Fault:
    products = "add_products(sums, values,"
    skip = f"if (({where}) && tap == TAPS - 1 && k == depth - 1) continue;"
    return before("last_terms_dropped", "conv.comp", products, skip)


def bias_missing(where: str) -> Fault:
    storing = "if (item_column() < tile_columns() && pixel"
    return before("bias_missing", "conv_tile.glsl", storing, f"if ({where}) bias = real4(0);")


ZERO, SWAP = "value = real4(0)", "value.xy = value.yx"
LAST_PIXEL = "pixel == dst.pixels - 1"

MOBILENET = (
    stored("texel_dropped", "src.channels == 384 && slice == 7 && pixel == 100", ZERO),
    stored("channel_dead", "dst.channels == 576 && slice == 5", "value.y = real(0)"),
    stored("channels_swapped", "dst.channels == 64 && slice == 3", SWAP),
    stored("corner_zeroed", "dst.channels == 144 && pixel == 0", ZERO),
    stored("scaled_2_percent", "dst.channels == 96 && dst.height == 14", "value *= real(1.02)"),
    stored("offset_a_50th", "dst.channels == 160", "value += real(0.02)"),
    stored(
        "stored_as_bfloat16",
        "src.channels == 144 && dst.channels == 144",
        "value = real4(uintBitsToFloat(floatBitsToUint(vec4(value)) & 0xFFFF0000u))",
    ),
    before(
        "tap_dropped",
        "depthwise.comp",
        "[[unroll]] for (int r = 0; r < ROWS; r++) {\n        sums",
        "if (dst.channels == 192 && slice == 0 && ky == 2 && kx == 2) weight = real4(0);",
    ),
    edit(
        "padding_not_zero",
        "depthwise.comp",
        "bvec4(inside_src(at))",
        "bvec4(inside_src(at) || (dst.channels == 960 && at.x == src.width))",
    ),
    last_terms_dropped("src.channels == 960"),
    bias_missing("dst.channels == 320 && slice == dst.slices - 1"),
    edit("relu6_without_6", "activation.glsl", "min(max(x, alpha), beta)", "max(x, alpha)"),
    edit(
        "residual_skipped_once",
        "epilogue.glsl",
        "value += RESIDUAL",
        f"if (dst.channels != 32 || !({LAST_PIXEL})) value += RESIDUAL",
    ),
    edit("mean_over_one_more", "mean.comp", "PIXELS_A_STEP / area", "PIXELS_A_STEP / (area + 1)"),
    stopping("dst.channels == 1280"),
)

RESNET = (
    stored("texel_dropped", "src.channels == 3 && slice == 2 && pixel == 6000", ZERO),
    stored("channel_dead", "dst.channels == 256 && slice == 9", "value.z = real(0)"),
    stored("channels_swapped", "src.channels == 64 && dst.channels == 128 && slice == 1", SWAP),
    stored("corner_zeroed", f"dst.channels == 512 && {LAST_PIXEL}", ZERO),
    stored("scaled_2_percent", "dst.channels == 256", "value *= real(1.02)"),
    stored("offset_a_50th", "dst.channels == 128", "value += real(0.02)"),
    edit("tap_dropped", "conv.comp", "tap < TAPS; tap++", "tap < TAPS - int(KERNEL_X == 7); tap++"),
    last_terms_dropped("dst.channels == 512 && KERNEL_X == 3"),
    edit(
        "padding_not_zero",
        "winograd_input.comp",
        "bvec4(inside_src(tap))",
        "bvec4(inside_src(tap) || (src.channels == 128 && tap.y == src.height))",
    ),
    edit(
        "pool_misses_a_tap",
        "pool.comp",
        "bvec4(inside_src(tap))",
        "bvec4(inside_src(tap) && kx + ky < 4)",
    ),
    bias_missing("dst.channels == 1000"),
    edit(
        "activation_missing",
        "epilogue.glsl",
        "value = ACTIVATE(LAST_ACTIVATION",
        "if (dst.channels != 256 || slice != 0) value = ACTIVATE(LAST_ACTIVATION",
    ),
    edit("relu_leaks", "activation.glsl", "max(x, real(0));", "max(x, x * real(0.01));"),
    edit("mean_misses_a_pixel", "mean.comp", "bvec4(pixel < area)", "bvec4(pixel < area - 1)"),
    stopping("dst.channels == 1000"),
)

NORMED = "store_texel(row_pixel(), s, fma(normal, load_weight(s, 0), load_weight(s, 1)));"
MINILM = (
    stored("texel_dropped", "dst.channels == 1536 && slice == 100 && pixel == 5", ZERO),
    edit(
        "channel_dead",
        "norm.comp",
        NORMED,
        NORMED.replace("fma(", "real4(1, 1, 1, s != 40) * fma("),
    ),
    before(
        "channels_swapped",
        "matmul.comp",
        "ivec2 at = corner(dst_place);",
        "if (!TRANSPOSED && matrix() == 3 && slice == 0) sum.xy = sum.yx;",
    ),
    before(
        "corner_zeroed",
        "softmax.comp",
        "store_texel(row_pixel(), s, value);",
        f"if (row_pixel() == dst.pixels - 1 && s == dst.slices - 1) {ZERO};",
    ),
    edit("scaled_2_percent", "matmul.comp", "real(scale)", "real(scale * 1.02)"),
    stored("offset_a_50th", "src.channels == 1536", "value += real(0.02)"),
    edit(
        "score_misses_a_term",
        "matmul.comp",
        "bvec4(exists[c])",
        "bvec4(exists[c] && !(TRANSPOSED && 4 * k + c == terms - 1))",
    ),
    last_terms_dropped("src.channels == 1536"),
    before(
        "softmax_misses_a_term",
        "softmax.comp",
        "sums += powers - apart;",
        "if (s == 1) powers.w = 0.0;",
    ),
    edit("variance_over_one_less", "norm.comp", "(squares) / count", "(squares) / (count - 1.0)"),
    edit("norm_keeps_the_mean", "norm.comp", "if (CENTRED) {", "if (!CENTRED) {"),
    before(
        "gelu_by_sigmoid",
        "activation.glsl",
        "if (kind < TANH) return x;",
        "if (kind == GELU) return x * sigmoid(real(1.702) * x);",
    ),
    before(
        "sum_skips_a_token",
        "elementwise.comp",
        "store_existing(pixel, slice, value);",
        f"if (OPERATION == ADD && {LAST_PIXEL}) value = a;",
    ),
    before(
        "row_off_by_one",
        "gather.comp",
        "int at = index",
        "if (limit > 2 && entry == count - 1) chosen += 1;",
    ),
    stopping("dst.channels == 1536"),
)


def stepped(name: str, where: str, statement: str) -> Fault:
    """By some of the steps of the codes that a convolution stores."""
    return stored(name, where, f"\n#ifdef LEVELS\n{statement}\n#endif\n")


STEP = "dst_levels.x"
QUANTIZED = (
    *MOBILENET[:2],
    stepped("zero_point_off_by_1", "dst.channels == 384", f"value += real({STEP})"),
    stepped("zero_point_after_sum", "dst.channels == 160", f"value -= real({STEP})"),
    # The largest value of the range moves by two steps.
    stored("scale_off_by_2_steps", "dst.channels == 576", "value *= real(1 + 2.0 / 255)"),
)
WEIGHT_CODES = (
    stored("texel_dropped", "dst.channels == 1536 && slice == 7 && pixel == 3", ZERO),
    stored("channel_dead", "src.channels == 1536 && slice == 5", "value.y = real(0)"),
    stored("scale_off_by_2_steps", "dst.channels == 1536", "value *= real(1 + 2.0 / 127)"),
)

FAULTS = {
    "mobilenetv2_100.ra_in1k": MOBILENET,
    "resnet18.a1_in1k": RESNET,
    "minilm": MINILM,
    "quant/mobilenetv2_qdq": QUANTIZED,
    "quant/minilm_quantized": WEIGHT_CODES,
}
