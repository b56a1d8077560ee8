"""Checks that a binary will load on any machine of its platform, by reading it."""

import hashlib
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lief
from release_targets import GLIBC, Target
from release_tools import ReleaseError

# It reports fields that it could not read, also in sound files.
lief.logging.disable()

SYSTEM_LIBRARY = {
    "linux": r"lib(c|dl|m|pthread|rt|util)\.so\.\d|ld-linux-(x86-64|aarch64)\.so\.\d",
    "macos": r"/usr/lib/lib(System\.B|iconv\.2|charset\.1)\.dylib|/System/Library/Frameworks/.*",
    "windows": r"(?i)(api-ms-win-[\w-]+|advapi32|bcrypt|bcryptprimitives|combase|crypt32|gdi32"
    r"|kernel32|msvcrt|ncrypt|ntdll|odbccp32|ole32|oleaut32|secur32|shell32|user32|userenv"
    r"|ws2_32)\.dll",
}
# N_SECT without N_EXT, from Apple's nlist.h.
DEFINED_LOCALLY = 0x0E
# From Apple's cs_blobs.h.
EMBEDDED_SIGNATURE, CODE_DIRECTORY, AD_HOC, SHA256 = 0xFADE0CC0, 0xFADE0C02, 0x2, 2


def check_binary(target: Target, file: Path, entry: str | None) -> None:
    """A library must export `entry`."""
    binary: Any = lief.parse(file)
    if binary is None:
        raise ReleaseError(f"{file} is no program or library")
    of_format = {"linux": elf_faults, "macos": mach_o_faults, "windows": pe_faults}[target.system]
    faults = list(dict.fromkeys(of_format(binary, file)))
    processor = binary.abstract.header.architecture.name
    if processor != {"x86_64": "X86_64", "aarch64": "ARM64"}[target.processor]:
        faults.append(f"it is for {processor}")
    faults += [
        f"it needs {name}, which is no system library"
        for name in imported_libraries(target, binary)
        if not re.fullmatch(SYSTEM_LIBRARY[target.system], name)
    ]
    if entry and entry not in {it.name.removeprefix("_") for it in binary.exported_functions}:
        faults.append(f"it doesn't export {entry}")
    if faults:
        raise ReleaseError(f"{file} can't be released: {'; '.join(faults)}")


def imported_libraries(target: Target, binary: Any) -> list[str]:
    if target.system == "macos":
        return [it.name for it in binary.libraries if it.command.name != "ID_DYLIB"]
    return list(binary.libraries)


def elf_faults(binary: Any, _: Path) -> Iterator[str]:
    if any(it.name == ".symtab" or it.name.startswith(".debug") for it in binary.sections):
        yield "it isn't stripped"
    for library in binary.symbols_version_requirement:
        for version in library.get_auxiliary_symbols():
            number = re.fullmatch(r"GLIBC_([\d.]+)", version.name)
            if not number or tuple(map(int, number[1].split("."))) > GLIBC:
                yield f"it needs {version.name}"
    for symbol in binary.dynamic_symbols:
        is_needed = symbol.imported and symbol.binding.name != "WEAK"
        # The linker leaves a function that the old glibc lacks without a version.
        if is_needed and not symbol.symbol_version.has_auxiliary_version:
            yield f"it needs {symbol.name}, which isn't in that glibc"


def pe_faults(binary: Any, _: Path) -> Iterator[str]:
    if binary.header.numberof_symbols:
        yield "it isn't stripped"


def mach_o_faults(binary: Any, file: Path) -> Iterator[str]:
    # Zig's linker exports Rust's public symbols, and stripping leaves exported ones.
    local = (it.name for it in binary.symbols if it.raw_type & 0x0F == DEFINED_LOCALLY)
    if any(name.startswith(("__ZN", "__R")) for name in local):
        yield "it isn't stripped"
    names = [it.name for it in binary.libraries if it.command.name == "ID_DYLIB"]
    if names != ([f"@rpath/{file.name}"] if file.suffix == ".dylib" else []):
        yield f"its install name is {names}"
    loaded = [it.name for it in binary.libraries]
    if len(loaded) != len(set(loaded)):
        yield "it names a library twice, which dyld refuses"
    if not binary.has_code_signature:
        yield "it has no signature"
    elif not is_signed_ad_hoc(file.read_bytes(), binary.code_signature.data_offset):
        yield "its ad-hoc signature isn't valid"


def is_signed_ad_hoc(content: bytes, start: int) -> bool:
    """Whether the signature at `start` has the hash of every page before it."""
    magic, _, _, slot, offset = struct.unpack_from(">5I", content, start)
    if magic != EMBEDDED_SIGNATURE or slot != 0:
        return False
    directory = content[start + offset :]
    magic, flags, hashes_at, pages, limit, kind, page_bits = struct.unpack_from(
        ">I8xII8xIIxBxB", directory
    )
    if magic != CODE_DIRECTORY or not flags & AD_HOC or kind != SHA256 or limit != start:
        return False
    size = 1 << page_bits
    hashes = [
        hashlib.sha256(content[at : min(at + size, limit)]).digest() for at in range(0, limit, size)
    ]
    return len(hashes) == pages and directory[hashes_at:].startswith(b"".join(hashes))


def wheel_platform(target: Target, library: Path) -> str:
    if target.system == "windows":
        return "win_amd64"
    if target.system == "linux":
        tags = ("manylinux_{}_{}".format(*GLIBC), "manylinux2014")
        return ".".join(f"{tag}_{target.processor}" for tag in tags)
    binary: Any = lief.parse(library)
    major, *rest = binary.build_version.minos
    # Since macOS 11, pip knows only whole versions.
    return f"macosx_{major + any(rest)}_0_arm64"
