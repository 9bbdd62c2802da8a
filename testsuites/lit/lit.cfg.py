# Run with `lit -sv build/testsuites/lit`, or any folder or file under that path.
import importlib.util
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import lit.formats

config: Any = globals()["config"]
root = Path(__file__).resolve().parents[2]

config.name = "chert"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(root / "testsuites/lit")
config.test_exec_root = f"{config.build_dir}/testsuites/lit"

path = os.pathsep.join([f"{config.build_dir}/bin", config.llvm_tools_dir, os.environ["PATH"]])
config.environment.update(PATH=path, CHERT_VERIFY_EACH="1")

stand_in = f"{config.build_dir}/testsuites/libstand-in.so"
config.substitutions += [
    ("%{root}", str(root)),
    ("%{build}", config.build_dir),
    ("%{cxx}", config.compiler),
    ("%{python}", sys.executable),
    # `%{tensors} IN OUT CODE` reads, edits or makes a safetensors file.
    ("%{tensors}", f"{sys.executable} {root}/testsuites/lit/Inputs/tensors.py"),
    # `%{hip}=gfx942 COMMAND` runs the command beside a stand-in for that GPU.
    ("%{hip}", f"env CHERT_HIP_LIBRARY={stand_in} STAND_IN_ARCH"),
    ("%{cuda}", f"env CHERT_CUDA_LIBRARY={stand_in} STAND_IN_ARCH"),
    # `%{status} 2 COMMAND` passes only if the command ends with that status.
    ("%{status}", str(root / "testsuites/lit/Inputs/expect-status")),
]

if shared := os.environ.get("CHERT_SHARED"):
    config.available_features.add("shared")
    config.substitutions.append(("%{shared}", os.path.abspath(shared)))
if aiter := os.environ.get("CHERT_AITER"):
    config.available_features.add("aiter")
    config.substitutions.append(("%{aiter}", os.path.abspath(aiter)))
# A sanitizer's runtime cannot start under a memory cap, nor inside another program.
if "-fsanitize" in config.compiler_flags:
    config.available_features.add("sanitizers")
if shutil.which("ptxas", path=path):
    config.available_features.add("ptxas")
if torch := importlib.util.find_spec("torch"):
    config.available_features.add("pytorch")
    # The benchmark needs it, and Debian 12's PyTorch is too old.
    if os.path.exists(os.path.dirname(torch.origin) + "/nn/attention/flex_attention.py"):
        config.available_features.add("flex-attention")
for feature, device in [("nvidia-gpu", "/dev/nvidiactl"), ("amd-gpu", "/dev/kfd")]:
    if os.path.exists(device):
        config.available_features |= {feature, "gpu"}
