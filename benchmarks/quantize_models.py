"""Writes the quantized and optimized models that real_models.py runs, with their inputs.

    pip install huggingface_hub onnx-ir sympy
    python -m benchmarks.quantize_models FOLDER

FOLDER holds what export_models.py wrote. The new files go into FOLDER/quant. Each is as its
publisher or onnxruntime's own tools leave it.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.version_converter
import onnxruntime
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.optimizer import optimize_model

MOBILENET = "mobilenetv2_100.ra_in1k"


class Photographs(quantization.CalibrationDataReader):
    """One photograph, turned and mirrored."""

    def __init__(self, path: Path) -> None:
        ((name, image),) = np.load(path).items()
        views = (image, image[..., ::-1], image[..., ::-1, :], image.swapaxes(2, 3))
        self._feeds = iter({name: view.copy()} for view in views)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def optimize(source: Path, target: Path) -> None:
    """With the fusions that a session makes and can save."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options)


def write_mobilenets(folder: Path, out: Path) -> None:
    source, image = folder / f"{MOBILENET}.onnx", folder / f"{MOBILENET}.npz"
    kinds, forms = quantization.QuantType, quantization.QuantFormat
    for name, form, activations in (
        ("qdq", forms.QDQ, kinds.QInt8),
        ("qoperator", forms.QOperator, kinds.QUInt8),
    ):
        target = out / f"mobilenetv2_{name}.onnx"
        quantization.quantize_static(
            source, target, Photographs(image), form, per_channel=True, activation_type=activations
        )
    quantization.quantize_dynamic(
        source, out / "mobilenetv2_dynamic.onnx", weight_type=kinds.QUInt8
    )
    optimize(source, out / "mobilenetv2_optimized.onnx")
    for model in out.glob("mobilenetv2_*.onnx"):
        shutil.copy(image, model.with_suffix(".npz"))


def write_encoders(folder: Path, out: Path) -> None:
    source, quantized = (
        Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{name}.onnx"))
        for name in ("model", "model_quantized")
    )
    shutil.copy(quantized, out / "minilm_quantized.onnx")
    optimize(quantized, out / "minilm_quantized_optimized.onnx")
    newer = onnx.version_converter.convert_version(onnx.load(source), 21)  # for tables in int4
    int4 = MatMulNBitsQuantizer(newer, block_size=32, op_types_to_quantize=("MatMul", "Gather"))
    int4.process()
    onnx.save(int4.model.model, out / "minilm_int4.onnx")
    fused = out / "minilm_optimized.onnx"
    optimize_model(str(source), "bert", 12, 384, opt_level=0).save_model_to_file(str(fused))
    quantization.quantize_dynamic(
        fused,
        out / "minilm_optimized_quantized.onnx",
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )
    for model in out.glob("minilm_*.onnx"):
        shutil.copy(folder / "minilm_sentence.npz", model.with_suffix(".npz"))


def main() -> None:
    folder = Path(sys.argv[1])
    (out := folder / "quant").mkdir(exist_ok=True)
    write_mobilenets(folder, out)
    write_encoders(folder, out)


if __name__ == "__main__":
    main()
