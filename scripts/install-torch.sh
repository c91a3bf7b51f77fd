#!/bin/bash
# Makes .tools/torch, a venv that has all of .venv, and torch and executorch too. Only one test
# runs in it, so the others show that vkbench needs neither.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=.tools/torch
cmp -s scripts/install-torch.sh $venv/installed.sh && exit 0

echo "Installing torch and executorch into $venv."
.venv/bin/python -m venv --clear --without-pip $venv
packages='import site; print(site.getsitepackages()[0])'
.venv/bin/python -c 'import site; print(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")' \
  >"$($venv/bin/python -c "$packages")/vkbench.pth"

# Most of torch is never imported, so compiling it all would waste half a minute.
install=($venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile)
"${install[@]}" torch==2.13.0 torchao==0.18.0 onnxscript py-cpuinfo pyyaml requests ruamel.yaml tabulate
# Its own list adds CUDA, Core ML and a later torch, which only its native runtime needs.
"${install[@]}" --no-deps executorch==1.7.0
cp scripts/install-torch.sh $venv/installed.sh
