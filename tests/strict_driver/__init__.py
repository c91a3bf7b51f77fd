"""A Vulkan driver for the tests: lavapipe, made to behave like a phone.

It is a driver and not a layer, so the validation layers judge us against the phone's limits.
It always fills new memory with garbage, and keeps non-coherent memory apart from the GPU's until
it is flushed or invalidated. Misuse gives wrong results and a `strict driver:` line on stderr.

    environment = strict_driver.install(tmp_path, "powervr", fault="hang", after_loads=8)

Settings are those in gpus.py, and:

    robust=0, float16=0     withhold the feature
    linear_images           "none", or "corrupt" to sample wrong values from them
    honour_mediump=True     round RelaxedPrecision arithmetic to half, as Mali does
    drop_upload=N           lose the Nth copy of each load, counting from 1
    lose_batched_uploads=1  leave zeros for a copy that another follows in its command buffer
    times=X, plus=Y         kernels store X * value + Y; each is one number, or four for a texel
      in_shaders_with       only kernels with all of these GLSL names, and none that starts with -
      only_half=1           only kernels that store half
      only_workgroup=N      only in groups of N invocations
      only_first_column=1   only at x = 0 of an image
      when                  only a dispatch that overwrites what an earlier one read ("reused"),
                            or the one just before ("just_read"), or that has "no_barrier"
      spare_first=N         not the first N such dispatches of a load
      share_of_runs=P       only in this share of the submits, chosen at random
      stop_after=N          only in the first N submits after a load. Then they do not run
    statistics=1            report registers and spills; with fault="statistics", crash when asked
    memory_limit=BYTES      run out of memory
    timestamp_gain=X        its clock ticks X times as fast as it says
    delay_ms=MS             slow every submit down
    slow_workgroup=N        repeat each dispatch in groups of N invocations a hundred times;
                            in_shaders_with narrows it
    trace=1                 name each device's features and each image's tiling on stderr
    fault                   at a submit: "crash", "lost" (device), "hang" (the fence times out),
                            "stuck" (the call never returns) or "skip" (the work is dropped)
      after_loads=N           only once more than N plans have been loaded
      until_loads=N           and no more than N
      tally=PATH              count loads in this file, across processes
      after_submits=N         spare the first N submits that are due
      only_with               "float16" or "robust": only on a device with that feature
      only_workgroup=N      only while the last plan loaded has groups of N invocations
"""

import functools
import hashlib
import json
import platform
import shutil
import subprocess
from pathlib import Path

from backend.cache import cached_file

from .gpus import GPUS

SOURCE = Path(__file__).parent
LIBRARY = "libstrict.so"
MANIFEST = "strict.json"
# Add these to an environment for the validation layers. Their messages reach the runner's stderr.
VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
}


def install(folder, gpu="mali", **settings):
    """Puts the driver in `folder`, and returns the environment that makes it the only one.

    Call it again to change the settings: each new process reads them. The folder may be mounted
    elsewhere, as in a virtual phone; name its MANIFEST in VK_ICD_FILENAMES there.
    """
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / LIBRARY).exists():
        shutil.copy(_library(), folder / LIBRARY)
    driver = {"library_path": f"./{LIBRARY}", "api_version": "1.3.0"}
    (folder / MANIFEST).write_text(json.dumps({"file_format_version": "1.0.0", "ICD": driver}))
    lavapipe = json.loads(lavapipe_manifest().read_text())["ICD"]["library_path"]
    settings = {"lavapipe": lavapipe, **GPUS[gpu], **settings}
    lines = [f"{key}={_text(value)}\n" for key, value in settings.items()]
    (folder / f"{LIBRARY}.settings").write_text("".join(lines))
    return dict.fromkeys(("VK_ICD_FILENAMES", "VK_DRIVER_FILES"), str(folder / MANIFEST))


def pose(phone, gpu, **settings):
    """Gives a virtual phone this driver, as that GPU."""
    environment = install(phone.path("/vendor"), gpu, **settings)
    phone.set_env(dict.fromkeys(environment, f"/vendor/{MANIFEST}"))


def lavapipe_manifest():
    folder = Path("/usr/share/vulkan/icd.d")
    found = [*folder.glob(f"lvp_icd.{platform.machine()}.json"), *folder.glob("lvp_icd.json")]
    assert found, "lavapipe is missing: sudo apt-get install mesa-vulkan-drivers"
    return found[0]


def _text(value):
    if isinstance(value, tuple):
        return " ".join(map(str, value))
    return int(value) if isinstance(value, bool) else value


@functools.cache
def _library():
    files = sorted(SOURCE.glob("*.[ch]"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]
    command = ["cc", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-D_GNU_SOURCE"]
    command += ["-Wall", "-Werror", *(path for path in files if path.suffix == ".c"), "-ldl"]
    return cached_file(
        "strict-driver", digest, lambda path: subprocess.run([*command, "-o", path], check=True)
    )
