"""A script: `torch_exporter.py pt2|timm SOURCE TARGET.onnx`. A failure ends stderr with why."""

import re
import sys
from collections.abc import Iterator
from typing import Any

import torch

REFUSED, FAILED = 2, 3


def from_pt2(path: str) -> Any:
    return torch.onnx.export(torch.export.load(path), dynamo=True, verbose=False)


def from_timm(name: str) -> Any:
    import timm

    model = timm.create_model(name, pretrained=True, exportable=True).eval()
    image = torch.zeros(1, *model.pretrained_cfg["input_size"])
    names: Any = {"input_names": ["input"], "output_names": ["output"]}
    return torch.onnx.export(model, (image,), dynamo=True, verbose=False, **names)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def main(kind: str, source: str, target: str) -> int:
    try:
        program = from_timm(source) if kind == "timm" else from_pt2(source)
        program.save(target, external_data=False)
    except Exception as error:  # torch's exporter raises many kinds, wrapped in pages of advice
        outside = isinstance(error, OSError | ImportError)  # such as a download that failed
        reason = error if outside else list(causes(error))[-1]
        first_line = str(reason).strip().partition("\n")[0] or repr(reason)
        print("\n" + re.sub(r"\x1b\[\d*m", "", first_line), file=sys.stderr)
        return FAILED if outside else REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
