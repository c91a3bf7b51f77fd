"""Writes the models that real_models.py runs, with their inputs.

    pip install torch timm transformers scikit-image onnxscript torchvision silero-vad
    python -m benchmarks.export_models FOLDER

SSDlite and the YOLO-style and U-Net-style networks have seeded weights. The others are pretrained.
"""

import shutil
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download
from skimage import data, transform
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.detection import ssdlite320_mobilenet_v3_large

from benchmarks import pretrained

TEXT = "Phones drift and throttle by more than most shader variants differ. "
SENTENCE = "Phones slow down when they get warm, so we measure them many times."  # 16 tokens


def photograph(side: int) -> Tensor:
    pixels = transform.resize(data.chelsea(), (side, side)).transpose(2, 0, 1)[None]
    return torch.tensor((pixels - 0.45) / 0.225, dtype=torch.float32)


def unit(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=None), nn.SiLU())


class Detector(nn.Module):
    """Split and joined blocks, pyramid pooling, two scales, and boxes in pixels beside scores."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(unit(3, 16, 3, 2), unit(16, 32, 3, 2), unit(32, 48, 3, 2))
        self.inner, self.join, self.down = unit(24, 24), unit(72, 48, 1), unit(48, 64, 3, 2)
        self.pyramid, self.neck = unit(192, 64, 1), unit(112, 64)
        self.head = nn.Conv2d(64, 4 * 16 + 20, 1)

    def forward(self, image: Tensor) -> Tensor:
        left, right = self.stem(image).chunk(2, 1)
        fine = self.join(torch.cat([left, right, right + self.inner(right)], 1))
        coarse = self.down(fine)
        pools = [functional.max_pool2d(coarse, size, 1, size // 2) for size in (5, 9)]
        coarse = self.pyramid(torch.cat([coarse, *pools], 1))
        fine = self.neck(torch.cat([functional.interpolate(coarse, scale_factor=2), fine], 1))
        cells = torch.cat([self.head(level).flatten(2) for level in (fine, coarse)], 2)
        bins = cells[:, :64].reshape(1, 4, 16, -1).softmax(2)
        boxes = (bins * torch.arange(16.0).reshape(16, 1)).sum(2) * 32
        return torch.cat([boxes, cells[:, 64:].sigmoid()], 1)


class Segmenter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.top, self.middle, self.bottom = unit(3, 16), unit(16, 32), unit(32, 64)
        self.up, self.rising = nn.ConvTranspose2d(64, 32, 2, 2), unit(64, 16)
        self.last = nn.Sequential(nn.GroupNorm(4, 32), nn.PReLU(32), nn.Conv2d(32, 5, 1))

    def forward(self, image: Tensor) -> Tensor:
        top = self.top(image)
        middle = self.middle(functional.max_pool2d(top, 2))
        bottom = self.bottom(functional.max_pool2d(middle, 2))
        middle = self.rising(torch.cat([self.up(bottom), middle], 1))
        large = functional.interpolate(middle, scale_factor=2, mode="bilinear")
        return self.last(torch.cat([large, top], 1))


def export(folder: Path, name: str, model: nn.Module, example: Tensor) -> None:
    path = folder / f"{name}.onnx"
    torch.onnx.export(model.eval(), (example,), path, input_names=["x"], dynamo=False)
    np.savez(path.with_suffix(".npz"), x=example.numpy())


def chirp(samples: int) -> np.ndarray:
    seconds = np.arange(samples) / 16_000
    return np.sin(2 * np.pi * (200 + 150 * seconds) * seconds) * np.sin(7 * seconds)


@torch.no_grad()
def export_whole_models(folder: Path) -> None:
    """One with branches, as it is published, and one that is exported with its tail."""
    silero = metadata.distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")
    shutil.copy(str(silero), folder)
    sound, state = chirp(4000)[None, -576:].astype(np.float32), np.zeros((2, 1, 128), np.float32)
    np.savez(folder / "silero_vad.npz", input=sound, state=state, sr=16_000)

    torch.manual_seed(0)
    detector = ssdlite320_mobilenet_v3_large(weights=None, weights_backbone=None)
    image = photograph(320) * 0.225 + 0.45
    for layer in detector.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None
    # Sets the batch statistics. Its last maps have one pixel, so that takes many images.
    images = [image.roll(40 * step, 3).flip(2 + step % 2) for step in range(8)]
    detector.train().head([*detector.backbone(2 * torch.cat([image, *images]) - 1).values()])
    export(folder, "ssdlite", detector, image)


@torch.no_grad()
def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    for name, network in (("yolo_style", Detector()), ("unet_style", Segmenter())):
        network.train()(photograph(256))  # sets the batch statistics
        export(folder, name, network, photograph(256))

    minilm = "Xenova/all-MiniLM-L6-v2"
    shutil.copy(hf_hub_download(minilm, "onnx/model.onnx"), folder / "minilm.onnx")
    tokenizer = transformers.AutoTokenizer.from_pretrained(minilm)
    for length in (16, 64, 128):
        tokens = tokenizer(
            [TEXT * (length // 24) or "Hello"], padding="max_length", max_length=length
        )
        np.savez(folder / f"minilm_{length}.npz", **tokens)
    np.savez(folder / "minilm_sentence.npz", **tokenizer([SENTENCE]))

    dino = transformers.AutoModel.from_pretrained(
        "facebook/dinov2-small", attn_implementation="eager"
    )
    export(folder, "dinov2_small", dino, photograph(224))

    whisper = "openai/whisper-tiny"
    encoder = transformers.WhisperModel.from_pretrained(
        whisper, attn_implementation="eager"
    ).encoder
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(whisper)
    features = extractor(chirp(80_000), sampling_rate=16_000, return_tensors="pt").input_features
    export(folder, "whisper_tiny_encoder", encoder, features)

    pretrained.export("mobilenetv3_small_100.lamb_in1k", folder)
    export_whole_models(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
