"""What linking for macOS needs: install names, and frameworks on a machine with no SDK."""

import json
import re
import shlex
from pathlib import Path

from release_crates import linked_crates
from release_targets import Target
from release_tools import rustc_prints

# A symbol is bound to the framework whose stub lists it, and each of these crates declares those
# of one. So a stub lists its crate's declarations, of which the linker takes the undefined ones.
FRAMEWORKS = {"core-foundation-sys": "CoreFoundation", "security-framework-sys": "Security"}
# A macro declares the keys' algorithms, so those are known by their names alone.
DECLARATION = re.compile(r'(?:\b(?:fn|static(?: mut)?) |link_name = "|\b(?=kSecKey))([\w$]+)')

# Left alone, a library's install name is the path at which it was linked. rustc strips with
# a tool that finds LLVM only by that variable, which rustup sets and another launcher may not.
WRAPPER = """#!/bin/sh
case " $* " in *" --crate-type cdylib "*)
  set -- "$@" "-Clink-arg=-Wl,-install_name,@rpath/lib$CARGO_CRATE_NAME.dylib"
esac
export LD_LIBRARY_PATH={llvm}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}
exec "$@" {search}
"""


def rustc_wrapper(target: Target, folder: Path, needs_stubs: bool) -> Path:
    """Adds flags for our own crates alone, where RUSTFLAGS would compile every dependency anew."""
    folder.mkdir(parents=True, exist_ok=True)
    if needs_stubs:
        write_stubs(target, folder)
    search = shlex.quote(f"-Lframework={folder}") if needs_stubs else ""
    # Cargo knows a wrapper by its path, so each way of linking has its own.
    wrapper = folder / ("rustc-with-stubs" if needs_stubs else "rustc-with-sdk")
    llvm = shlex.quote(f"{rustc_prints('sysroot')}/lib")
    wrapper.write_text(WRAPPER.format(search=search, llvm=llvm))
    wrapper.chmod(0o755)
    return wrapper


def write_stubs(target: Target, folder: Path) -> None:
    crates = linked_crates(target)
    for crate_name, name in FRAMEWORKS.items():
        symbols = {
            f"_{symbol}"
            for crate in crates
            if crate.name == crate_name
            for source in (crate.folder / "src").rglob("*.rs")
            for symbol in DECLARATION.findall(source.read_text(encoding="utf-8"))
        }
        stub = folder / f"{name}.framework" / f"{name}.tbd"
        stub.parent.mkdir(exist_ok=True)
        stub.write_text(
            "--- !tapi-tbd\n"
            "tbd-version: 4\n"
            "targets: [ arm64-macos ]\n"
            f"install-name: '/System/Library/Frameworks/{name}.framework/Versions/A/{name}'\n"
            "exports:\n"
            "  - targets: [ arm64-macos ]\n"
            f"    symbols: {json.dumps(sorted(symbols))}\n"
            "...\n"
        )
