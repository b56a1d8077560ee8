"""Compiles a target."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from release_crates import SELECTION, metadata
from release_macos import rustc_wrapper
from release_targets import GLIBC, Target
from release_tools import ReleaseError, output, require, rustc_prints

ZIG_ADVICE = "Install it with: pip install cargo-zigbuild ziglang"


def uses_zig(target: Target) -> bool:
    is_native_mac = target.system == "macos" and target.name == rustc_prints("host-tuple")
    return target.system != "windows" and not is_native_mac


def zig_libraries() -> Path:
    # The order in which cargo-zigbuild looks.
    python = os.environ.get("CARGO_ZIGBUILD_PYTHON_PATH", "python3")
    for zig in ([python, "-m", "ziglang"], [os.environ.get("CARGO_ZIGBUILD_ZIG_PATH", "zig")]):
        if shutil.which(zig[0]):
            settings = subprocess.run([*zig, "env"], capture_output=True, text=True).stdout
            if found := re.search(r'lib_dir"? ?[=:] "(.*)"', settings):
                return Path(found[1])
    raise ReleaseError(f"zig is missing. {ZIG_ADVICE}")


def require_compilers(target: Target) -> None:
    require("cargo", "Install Rust: https://rustup.rs")
    has_library = Path(rustc_prints("target-libdir", "--target", target.name)).is_dir()
    if not has_library and "CARGO_UNSTABLE_BUILD_STD" not in os.environ:
        raise ReleaseError(f"Rust lacks {target.name}. Run: rustup target add {target.name}")
    if uses_zig(target):
        require("cargo-zigbuild", ZIG_ADVICE)
        zig_libraries()
    elif target.system == "windows":
        advice = "On Debian and Ubuntu: apt-get install gcc-mingw-w64-x86-64-win32 nasm"
        require("x86_64-w64-mingw32-gcc", advice)
        require("nasm", advice)
    else:
        require("cc", "Run: xcode-select --install")


def build(target: Target) -> Path:
    """Gives the folder of the binaries."""
    folder = Path(metadata(target)["target_directory"]) / target.name
    name, variables = target.name, {}
    if target.system == "linux":
        name += ".{}.{}".format(*GLIBC)
    if target.system == "macos":
        needs_stubs = uses_zig(target) and not os.environ.get("SDKROOT")
        wrapper = rustc_wrapper(target, folder / "linking", needs_stubs)
        variables["RUSTC_WORKSPACE_WRAPPER"] = str(wrapper)
    verb = "zigbuild" if uses_zig(target) else "build"
    output("cargo", verb, *SELECTION, "--profile=dist", f"--target={name}", variables=variables)
    return folder / "dist"
