"""Tiny torch modules that between them use every kind of op that we translate."""

import torch
from executorch.backends.vulkan import custom_ops_lib  # noqa: F401
from executorch.exir.passes import _quant_patterns_and_replacements  # noqa: F401
from torch import nn
from torch.nn import functional

FUSED, CODES = torch.ops.et_vk, torch.ops.quantized_decomposed
INT8 = -128, 127, torch.int8


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 6, 3, 2, 1, bias=False),
            nn.BatchNorm2d(6),
            nn.ReLU6(),
            nn.MaxPool2d(3, 2, 1),
        )
        self.block = nn.Sequential(nn.Conv2d(6, 6, 3, 1, 2, 2, groups=6), nn.ReLU())
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(6, 6, 1), nn.Hardsigmoid())
        self.norm = nn.BatchNorm2d(6)
        self.head = nn.Linear(6, 7)
        for norm in (self.stem[1], self.norm):
            for values in (norm.running_mean, norm.running_var, norm.weight, norm.bias):
                nn.init.uniform_(values, 0.5, 1.5)

    def forward(self, image):
        x = self.stem(4 * image)
        x = self.norm(x + self.block(x) * self.gate(x))
        return self.head(functional.hardswish(x).mean((2, 3)))


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.norm = nn.Embedding(20, 8), nn.LayerNorm(8)
        self.project, self.out = nn.Linear(8, 24), nn.Linear(8, 8, bias=False)
        nn.init.uniform_(self.norm.weight, 0.5, 1.5)
        nn.init.uniform_(self.norm.bias, -1, 1)

    def forward(self, tokens, mask):
        x = self.norm(self.table(tokens) + torch.arange(6)[:, None] / 6)
        q, k, v = (part.view(1, 6, 2, 4).transpose(1, 2) for part in self.project(x).chunk(3, -1))
        mixed = functional.scaled_dot_product_attention(q, k, v, (mask != 0)[:, None, None])
        x = x + self.out(mixed.transpose(1, 2).reshape(1, 6, 8))
        x = functional.gelu(x) + functional.gelu(x, approximate="tanh") * functional.silu(x)
        return x[:, 0].log_softmax(-1), x.argmax(-1), x.masked_fill(mask[..., None] == 0, 0).sum(1)


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.norm = nn.ConvTranspose2d(4, 4, 3, 2, 1, 1), nn.GroupNorm(2, 8)
        self.line = nn.Conv1d(2, 3, 3, padding=1)
        nn.init.uniform_(self.norm.weight, 0.5, 1.5)
        nn.init.uniform_(self.norm.bias, -1, 1)

    def forward(self, x):
        wide = functional.interpolate(x, scale_factor=2) - 0.5 * self.up(x)
        smooth = functional.interpolate(x, (8, 10), mode="bilinear")
        smooth = smooth + functional.interpolate(x, (8, 10), mode="bilinear", align_corners=True)
        y = functional.leaky_relu(self.norm(torch.cat([wide, smooth], 1)), 0.2)
        y = functional.pixel_shuffle(functional.avg_pool2d(y, 3, 2, 1), 2)
        y = functional.pad(y[:, :, 1:7:2], (1, 2, 0, 1), value=0.25).flip(3)
        z = functional.elu(self.line(y.amax(2))).repeat(2, 1, 1)
        return y.clamp(max=0.5).tanh(), torch.sub(z.exp(), (z**2 + 1).rsqrt(), alpha=3)


class Sundries(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.InstanceNorm2d(3, affine=True)
        nn.init.uniform_(self.norm.weight, 0.5, 1.5)
        nn.init.uniform_(self.norm.bias, -1, 1)

    def forward(self, x):
        edited = self.norm(x)
        edited[:, :, 1::2] = functional.softplus(x[:, :, :2])
        edited[:, -1] = x[:, 0].expm1()
        return (
            functional.pixel_unshuffle(edited, 2),
            x.var(1) + x.std((1, 2), correction=0)[:, None] + x.min() + x.abs().log2().amin(1),
            *x.max(2),
            x.cumsum(-1) + x % 0.7 + x.fmod(0.6) + x.trunc() + x // 0.3 + x.isnan(),
            (x > 0).cumsum(1) % 2,
            functional.pad(x[0], (2, 1), mode="reflect"),
        )


class Rows(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(4, 4)

    def forward(self, x):
        return self.mix(x).relu().view(x.shape[0] * 2, 2)


class Exotic(nn.Module):
    def forward(self, x):
        return (x + 1).sort().values.atan2(x)


class Residuals(nn.Module):
    """What follows each convolution joins it."""

    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv2d(4, 4, size, 1, size // 2) for size in (3, 1, 3, 1))
        self.scale = nn.Parameter(torch.rand(1, 4, 1, 1))

    def forward(self, x):
        x = (self.layers[0](x) + x).relu()
        x = functional.leaky_relu(torch.sub(self.layers[1](x), x, alpha=0.5), 0.2)
        x = (self.layers[2](x) * x).clamp(-0.01, 0.02)
        return self.layers[3](x) + x * self.scale


class Integers(nn.Module):
    """Sizes that are no multiple of 4 make the delegate pad."""

    def __init__(self):
        super().__init__()
        self.stem, self.depthwise = nn.Conv2d(3, 8, (3, 2), 2, 1), nn.Conv2d(8, 8, 3, 1, 1, 1, 8)
        self.grouped, self.pointwise = nn.Conv2d(8, 8, 3, 1, 2, 2, 2), nn.Conv2d(8, 12, 1)
        self.up, self.rows = nn.ConvTranspose2d(12, 6, 3, 2, 1, 1), nn.Linear(8, 12)

    def forward(self, image):
        x = self.stem(image).relu()
        x = self.pointwise(x + self.grouped(self.depthwise(x)))
        return self.rows(self.up(x)).relu()


class Words(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(10, 32)
        self.first, self.second = nn.Linear(32, 32), nn.Linear(32, 12)

    def forward(self, tokens):
        return self.second(self.first(self.table(tokens)).tanh())


class Rotations(nn.Module):
    def forward(self, q, k, angles):
        cos, sin = angles.cos(), angles.sin()
        pairs = FUSED.apply_rotary_emb(q, k, cos[:3, :4], sin[:3, :4])
        halves = FUSED.apply_rotary_emb_hf(q, k, cos, sin, 1)
        some = FUSED.apply_rotary_emb_hf(q, k, cos[:, :4], sin[:, :4], 0)
        mixed = FUSED.apply_rotary_emb_interleaved(q[:, :, 0], angles[:3])
        mask = torch.where(angles[:2, :2] > angles[:2, :2].amax(), 0.0, -torch.inf)
        mask = torch.cat([mask[:1], angles[:1, :2]])  # the first row attends to nothing
        attended = FUSED.sdpa(q, q.tanh(), q.exp(), mask)
        gated = FUSED.rms_norm(FUSED.swiglu(q, q.exp()), angles[0], 1e-3)
        return *pairs, *halves, *some, mixed, attended, gated


class Samples(nn.Module):
    def forward(self, image, flows):
        grid, small = flows[:, :2].permute(0, 2, 3, 1), flows[:, :, ::2, ::2]
        return (
            functional.grid_sample(image, grid, padding_mode="border", align_corners=True),
            FUSED.warp(image, flows[:, 2:]),
            FUSED.warp_blend(image, image.tanh(), small, small[:, :1]),
            FUSED.grid_priors(image, 8, 0.5),
        )


class Places(nn.Module):
    def forward(self, x, at):
        rows, hidden = at[:, None], x.clone()
        hidden[x > 0.5] = 2.0
        spread = (at % 3).expand(1, 2, 3)
        return (
            x[rows, at],
            x[:, rows, at],
            x[at, :, at],
            hidden,
            x.index_put((at[:2], at[1:]), x[0, :2]),
            x.index_put((rows, at), x[0, 0], accumulate=True),
            x.scatter(2, spread, 7.0) + x.scatter_add(0, spread, x),
            x.unfold(2, 3, 2) + x.unfold(1, 3, 1).sum(),
            x.as_strided((2, 3), (7, 2), 1),
            *x.topk(2, 1),
            functional.hardshrink(x) + (1 / x.relu()).isinf(),
        )


class Codes(nn.Module):
    """Forms that the quantizers of other recipes write."""

    def __init__(self):
        super().__init__()
        self.register_buffer("weights", torch.randint(-127, 128, (8, 8), dtype=torch.int8))
        self.register_buffer("packed", torch.randint(256, (8, 8), dtype=torch.uint8))
        self.register_buffer("zeros", torch.zeros(8, dtype=torch.int64))
        for name, shape in (("scales", 8), ("bias", 8), ("table_scales", (8, 2))):
            self.register_buffer(name, torch.rand(shape) / 50)

    def forward(self, codes, tokens):
        def floats(scale):
            return CODES.dequantize_per_tensor(codes, scale, 3, *INT8)

        weights = CODES.dequantize_per_channel(self.weights, self.scales, self.zeros, 0, *INT8)
        shuffled = functional.pixel_shuffle(floats(0.03), 2).relu()
        return (
            CODES.quantize_per_tensor(floats(0.02).relu(), 0.013, -100, *INT8),
            CODES.quantize_per_tensor(shuffled, 0.017, -90, *INT8),
            functional.linear(floats(0.01), weights, self.bias).tanh(),
            CODES.embedding_4bit.dtype(
                self.packed, self.table_scales, None, -8, 7, tokens, dtype=torch.float32
            ),
        )


class Roundings(nn.Module):
    """Only outside a delegate, which would drop a quantization that is undone at once."""

    def __init__(self):
        super().__init__()
        self.register_buffer("table", torch.randint(-100, 100, (6, 4), dtype=torch.int8))
        self.register_buffer("scales", torch.rand(6) / 20)
        self.register_buffer("zeros", torch.arange(6))

    def forward(self, x, tokens):
        by_row = *CODES.choose_qparams_per_token_asymmetric(x, torch.int8), *INT8
        by_channel = self.scales, self.zeros, 1, -50, 50, torch.int8
        return (
            CODES.dequantize_per_token(
                CODES.quantize_per_token(x, *by_row), *by_row, torch.float32
            ),
            CODES.dequantize_per_channel(CODES.quantize_per_channel(x, *by_channel), *by_channel),
            CODES.embedding_byte(self.table, self.scales, self.zeros.float(), -128, 127, tokens),
        )
