"""Exports pretrained classifiers to ONNX, each with a photograph prepared as its input.

    pip install torch timm onnxscript scikit-image
    python benchmarks/pretrained.py FOLDER
    bench run FOLDER/resnet18.a1_in1k.onnx --input FOLDER/resnet18.a1_in1k.npz

The weights are timm's, downloaded from Hugging Face. The photograph is scikit-image's "Chelsea
the cat" (Stefan van der Walt, CC0).
"""

import argparse
from pathlib import Path

MODELS = ("mobilenetv2_100.ra_in1k", "resnet18.a1_in1k")


def export(name: str, folder: Path) -> int:
    """Writes NAME.onnx and NAME.npz, and returns the class that PyTorch sees in the photograph."""
    import numpy as np
    import skimage.data
    import timm
    import torch
    from PIL import Image

    model = timm.create_model(name, pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    image = prepare(Image.fromarray(skimage.data.chelsea()))[None]
    np.savez(folder / f"{name}.npz", input=image.numpy())
    torch.onnx.export(
        model,
        (image,),
        folder / f"{name}.onnx",
        input_names=["input"],
        output_names=["output"],
        dynamo=True,
        external_data=False,
        verbose=False,
    )
    with torch.no_grad():
        return int(model(image).argmax())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where to write the .onnx and .npz files")
    folder = parser.parse_args().folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in MODELS:
            print(f"{folder / name}.onnx: ImageNet class {export(name, folder)}")
    except ModuleNotFoundError as error:
        parser.exit(3, f"{error}. Run: pip install torch timm onnxscript scikit-image\n")
    except OSError as error:
        parser.exit(3, f"Cannot download or write the models: {error}\n")


if __name__ == "__main__":
    main()
