"""Gathers the licence texts of all that a target's binaries hold."""

import html
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from release_build import uses_zig, zig_libraries
from release_crates import Crate, linked_crates
from release_targets import ROOT, Target
from release_tools import ReleaseError, output, rustc_prints

LICENCE_FILE = re.compile(r"(?i)((un)?licen[cs]e|copying|copyright|notice)(?!.*\.(rs|c|h|py)$).*")
# For a crate that is published without its licence. These texts name no copyright holder.
STANDARD_TEXTS = {
    "Apache-2.0": ROOT / "LICENSE-APACHE",
    "BSL-1.0": ROOT / "scripts" / "licences" / "BSL-1.0.txt",
}
PREFACE = """The binaries for {target} hold code of other authors, under the licences below.
Where a part offers a choice between the GPL and another licence, it is used under the other.
"""

type Part = tuple[str, Path]


def third_party_licences(target: Target) -> str:
    parts = [part for crate in linked_crates(target) for part in of_crate(crate)]
    parts += of_rust()
    if target.system == "windows":
        parts += of_mingw()
    if uses_zig(target):
        parts += of_zig(target)
    names_by_text = defaultdict(list)
    for name, file in parts:
        names_by_text[read(name, file)].append(name)
    rule = "=" * 100
    sections = ("\n".join([rule, *names, rule, "", text]) for text, names in names_by_text.items())
    return "\n\n".join([PREFACE.format(target=target.name), *sections]) + "\n"


def read(name: str, file: Path) -> str:
    text = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
    if file.suffix == ".html":
        text = re.sub(r"\n\s*\n", "\n\n", html.unescape(re.sub(r"<[^>]*>", "", text)))
    if not text.strip():
        raise ReleaseError(f"The licence of {name} is missing: {file}")
    return text.strip("\n")


def of_crate(crate: Crate) -> Iterator[Part]:
    title = f"{crate.name} {crate.version} ({crate.licence})"
    files = sorted(
        file.relative_to(crate.folder)
        for file in crate.folder.rglob("*")
        if LICENCE_FILE.fullmatch(file.name) and file.is_file()
    )
    yield from ((f"{title}: {file.as_posix()}", crate.folder / file) for file in files)
    holds_c = crate.compiles_c and any(crate.folder.rglob("*.c"))
    if holds_c and all(len(file.parts) == 1 for file in files):
        raise ReleaseError(f"{title} has no licence for the C library inside it")
    if not any(len(file.parts) == 1 and file.stem.upper() != "NOTICE" for file in files):
        choices = [] if " AND " in crate.licence else re.split(r" OR | ?/ ?", crate.licence)
        text = next((STANDARD_TEXTS[it] for it in choices if it in STANDARD_TEXTS), None)
        if not text:
            raise ReleaseError(f"{title} has no licence text, and STANDARD_TEXTS has none for it")
        yield f"{title}, by {', '.join(crate.authors) or 'its authors'}", text


def rust_documents() -> Path:
    folder = Path(rustc_prints("sysroot")) / "share" / "doc" / "rust"
    # A sysroot that was put together to build the standard library has no documents.
    if not folder.is_dir() and shutil.which("rustup"):
        return Path(output("rustup", "which", "rustc")).parents[1] / "share" / "doc" / "rust"
    return folder


def of_rust() -> Iterator[Part]:
    folder = rust_documents()
    yield "Rust's standard library", folder / "COPYRIGHT-library.html"
    for name in ("Apache-2.0", "BSD-2-Clause", "LLVM-exception", "MIT", "Unicode-3.0"):
        yield f"Rust's standard library: {name}", folder / "licenses" / f"{name}.txt"


def of_mingw() -> Iterator[Part]:
    file = Path(os.environ.get("MINGW_LICENSE", "/usr/share/doc/mingw-w64-common/copyright"))
    if not file.is_file():
        raise ReleaseError(f"{file} is missing. Name the licence of MinGW-w64 in MINGW_LICENSE")
    yield "MinGW-w64's runtime", file
    for name in ("GPL-3.0-or-later", "GCC-exception-3.1"):
        title = f"libgcc (GPL-3.0-or-later WITH GCC-exception-3.1): {name}"
        yield title, rust_documents() / "licenses" / f"{name}.txt"


def of_zig(target: Target) -> Iterator[Part]:
    libraries = zig_libraries()
    yield "Zig's compiler runtime", libraries.parent / "LICENSE"
    if target.system == "linux":
        yield "LLVM's libunwind", libraries / "libunwind" / "LICENSE.TXT"
        yield "glibc's start-up code", libraries / "libc" / "glibc" / "LICENSES"
