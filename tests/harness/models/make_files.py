"""Makes the files in files/: `python -m tests.harness.models.make_files`, with executorch 1.5."""

from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from torch import nn
from torch.nn import functional

from benchmarks.executorch_lowering import save_answer, save_pte, vulkan

FILES = Path(__file__).with_name("files")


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
        return (x + 1).topk(2).values.atan2(x[:, :2])


def main():
    torch.manual_seed(0)
    tokens, mask = torch.randint(20, (1, 6)), torch.tensor([[1, 1, 1, 1, 0, 0]])
    for name, module, inputs in (
        ("classifier", Classifier(), (torch.randn(1, 3, 14, 12),)),
        ("encoder", Encoder(), (tokens, mask)),
        ("decoder", Decoder(), (torch.randn(1, 4, 4, 5),)),
    ):
        save_answer(FILES / f"{name}.npz", module, inputs)
        save_pte(FILES / f"{name}.pte", module, inputs, vulkan())
        save_pte(FILES / f"{name}.fp16.pte", module, inputs, vulkan(force_fp16=True))
        save_pte(FILES / f"{name}.plain.pte", module, inputs, [])
    sundries, inputs = Sundries(), (torch.randn(2, 3, 4, 6),)
    save_answer(FILES / "sundries.npz", sundries, inputs)
    save_pte(FILES / "sundries.pte", sundries, inputs, vulkan())
    rows, inputs = Rows(), (torch.randn(5, 4),)
    save_answer(FILES / "rows.npz", rows, inputs)
    bounded = ({0: torch.export.Dim("rows", max=5)},)
    save_pte(FILES / "rows.pte", rows, inputs, vulkan(), dynamic_shapes=bounded)
    save_pte(FILES / "xnnpack.pte", rows, inputs, [XnnpackPartitioner()])
    save_pte(FILES / "exotic.pte", Exotic(), inputs, vulkan())


if __name__ == "__main__":
    main()
