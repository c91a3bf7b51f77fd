"""A script for test_real_exports.py, which exports into the current folder."""

from pathlib import Path

import torch

from benchmarks.executorch_lowering import save_answer, save_pte, vulkan
from tests.harness.models.make_files import made

if __name__ == "__main__":
    for name in ("residuals", "integers"):
        save_answer(Path(f"{name}.npz"), *made(name))
    save_pte(Path("residuals.pte"), *made("residuals"), vulkan())
    save_pte(Path("integers.pte"), *made("integers"), vulkan(external_constants_max_data_bytes=999))
    module, (image,) = made("residuals")
    any_width = ({3: torch.export.Dim("width", max=64)},)
    program = torch.export.export(module, (image.repeat(1, 1, 1, 2),), dynamic_shapes=any_width)
    torch.export.save(program, "residuals.pt2")
