"""Tries the files in dist/ against the emulator, from copies in a temporary folder.

It runs on Linux for x86-64. WINE is the command for Wine 10 or later (wine), and QEMU the one for
Arm (qemu-aarch64), which finds Arm's glibc through QEMU_LD_PREFIX.
"""

import argparse
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from check_release_relay import Relay
from check_release_setup import CACHE, download, install_wheel, unpack, windows_programs
from release_targets import JAR, LINUX, LINUX_ARM, ROOT, WINDOWS
from release_tools import ReleaseError, require

SECONDS = 600
TOP_WORDS = (
    "FROM publicdata.samples.shakespeare WHERE corpus = 'juliuscaesar'"
    " ORDER BY word_count DESC LIMIT 2"
)
# Longer than any client's buffer, outside any code page, and with surrogate pairs at every offset.
LONG_TEXT = "".join(f"{n}Zoë Жук 漢字🙂" for n in range(3000))
# The server's hash shows what arrived, where an echo would hide a fault that is undone on return.
REQUEST = f"SELECT word, word_count, ?, TO_HEX(MD5(?)) {TOP_WORDS}\n{LONG_TEXT}\n{LONG_TEXT}\n"
ANSWER = "".join(
    f"{word}\t{LONG_TEXT}\t{hashlib.md5(LONG_TEXT.encode()).hexdigest()}\n"
    for word in ("I\t517", "the\t514")
)


@dataclass(frozen=True)
class Machine:
    """Runs programs with nothing of the developer's: no settings, credentials or toolchain."""

    folder: Path
    url: str
    variables: dict[str, str]
    launcher: tuple[str, ...] = ()
    is_windows: bool = False

    @property
    def downloads(self) -> Path:
        return self.folder / "downloads"

    def spell(self, argument: str | Path) -> str:
        is_windows_path = self.is_windows and isinstance(argument, Path)
        return "Z:" + str(argument).replace("/", "\\") if is_windows_path else str(argument)

    def having(self, **variables: str | Path) -> "Machine":
        spelled = {name: self.spell(value) for name, value in variables.items()}
        return replace(self, variables=self.variables | spelled)

    def run(self, *command: str | Path, given: str = "") -> str:
        words = [*self.launcher, *map(self.spell, command)]
        # Files, since Wine's own processes would hold a pipe open.
        with tempfile.TemporaryFile() as printed, tempfile.TemporaryFile() as errors:
            status = subprocess.run(
                words,
                input=given.encode(),
                stdout=printed,
                stderr=errors,
                env=self.variables,
                cwd=CACHE,
                timeout=SECONDS,
            ).returncode
            printed.seek(0)
            errors.seek(0)
            if status:
                said = (printed.read()[-2000:] + errors.read()).decode(errors="replace")
                raise ReleaseError(f"`{shlex.join(words)}` exited with {status}:\n{said}")
            return printed.read().decode()

    def csv(self, bqsql: Path, sql: str) -> str:
        return self.run(bqsql, "--url", self.url, "query", "--format=csv", sql)


def new_machine(folder: Path) -> Machine:
    for name in ("home", "no-programs"):
        (folder / name).mkdir()
    shutil.copytree(ROOT / "tests" / "release", folder / "clients")
    (folder / "request.txt").write_text(REQUEST, encoding="utf-8")
    variables = {
        "HOME": str(folder / "home"),
        # unixODBC takes the home folder from the account, not from HOME.
        "ODBCINI": str(folder / "home" / ".odbc.ini"),
        "PATH": str(folder / "no-programs"),
        "LC_ALL": "C.UTF-8",
        "GCE_METADATA_HOST": "127.0.0.1:9",
        "NO_GCE_CHECK": "true",
    }
    url = os.environ["BIGQUERY_EMULATOR_URL"] + "&token_endpoint=http://127.0.0.1:9/token"
    return Machine(folder, url, variables)


def with_launcher(machine: Machine, variable: str, default: str) -> Machine:
    program, *flags = shlex.split(os.environ.get(variable) or default)
    found = require(program, f"Install it, or give its command in {variable}")
    own = {name: value for name, value in os.environ.items() if name.startswith(variable)}
    # The launcher may be a script.
    machine = machine.having(**own, PATH=os.environ["PATH"])
    return replace(machine, launcher=(found, *flags))


def expect(what: str, got: str, wanted: str) -> None:
    if got != wanted:
        at = next((n for n, it in enumerate(got) if it != wanted[n : n + 1]), len(got))
        around = slice(max(at - 40, 0), at + 80)
        raise ReleaseError(f"FAILED  {what}: at {at}, {got[around]!r} for {wanted[around]!r}")
    print(f"ok  {what}", flush=True)


def check_wheel(machine: Machine, python: list[str | Path], packages: Path) -> None:
    client, request = machine.folder / "clients" / "client.py", machine.folder / "request.txt"
    answer = machine.run(*python, client, "wheel", machine.url, request)
    expect("Python queries through the wheel", answer, ANSWER)
    manifest = machine.run(*python, "-m", "adbc_driver_bigquery")
    manifests = machine.folder / f"manifests-of-{packages.name}"
    manifests.mkdir()
    (manifests / "bigquery.toml").write_text(manifest, encoding="utf-8")
    machine = machine.having(ADBC_DRIVER_PATH=manifests)
    answer = machine.run(*python, client, "manifest", machine.url, request)
    expect("ADBC's driver manager finds it by its manifest", answer, ANSWER)


def check_jar(machine: Machine, java: Path, *flags: str) -> None:
    client, request = machine.folder / "clients" / "Client.java", machine.folder / "request.txt"
    jar = machine.downloads / JAR.name
    answer = machine.run(java, *flags, "-cp", jar, client, machine.url, request)
    expect("Java queries through the jar", answer, ANSWER)


def on_linux(machine: Machine) -> None:
    print("== Linux on x86-64, with no Rust or other program on the path", flush=True)
    java = require("java", "On Debian and Ubuntu: apt-get install default-jdk-headless")
    isql = require("isql", "On Debian and Ubuntu: apt-get install unixodbc")
    bqsql = unpack(LINUX, machine.downloads, machine.folder)
    packages = machine.folder / "linux-packages"
    install_wheel(LINUX, machine.downloads, packages)

    # -S keeps this environment's own packages out.
    check_wheel(machine.having(PYTHONPATH=packages), [sys.executable, "-S"], packages)
    check_jar(machine, Path(java))
    machine.run(bqsql, "odbc", "install", "--dsn=Release", "--url", machine.url)
    sql = f"SELECT word, word_count, UPPER('zoë') {TOP_WORDS}\n"
    rows = machine.run(isql, "-v", "-b", "-d,", "Release", given=sql)
    expect("isql queries a DSN that bqsql installed", rows, "I,517,ZOË\nthe,514,ZOË\n")


def under_wine(machine: Machine) -> None:
    print("== Windows on x86-64, under Wine", flush=True)
    machine = with_launcher(machine, "WINE", "wine").having(
        WINEPREFIX=str(machine.folder / "wine"), WINEDLLOVERRIDES="mscoree,mshtml="
    )
    machine = replace(machine, is_windows=True)
    bqsql = unpack(WINDOWS, machine.downloads, machine.folder / "Zoë's programs")
    python, java = windows_programs()
    packages = machine.folder / "windows-packages"
    install_wheel(WINDOWS, machine.downloads, packages)

    rows = machine.csv(bqsql, f"SELECT word, word_count, UPPER('жук') AS t {TOP_WORDS}")
    expect("bqsql queries", rows, "word,word_count,t\nI,517,ЖУК\nthe,514,ЖУК\n")
    content = f'id,name,total\n1,"Zoë, 漢字",12.34\n2,{LONG_TEXT},\n'
    file = machine.folder / "заказы.csv"
    file.write_text(content, encoding="utf-8", newline="\r\n")
    load = ("load", "--skip_leading_rows=1", "orders", file, "id:INT64,name:STRING,total:NUMERIC")
    machine.run(bqsql, "--url", machine.url, *load)
    expect("bqsql loads a file", machine.csv(bqsql, "SELECT * FROM orders ORDER BY id"), content)

    machine.run(bqsql, "odbc", "install", "--dsn=Release", "--url", machine.url)
    with_packages = machine.having(PYTHONPATH=packages)
    client, request = machine.folder / "clients" / "client.py", machine.folder / "request.txt"
    answer = with_packages.run(python, client, "odbc", "DSN=Release", request)
    what = f"pyodbc sends and gets {len(LONG_TEXT):,} characters through a DSN that bqsql installed"
    expect(what, answer, ANSWER)
    check_wheel(with_packages, [python], packages)
    # Java's own random numbers start from the list of network adapters, which Wine may not give.
    providers = machine.folder / "java.security"
    providers.write_text("security.provider.1=SunMSCAPI\nsecurity.provider.2=SUN\n")
    check_jar(machine, java, f"-Djava.security.properties={machine.spell(providers)}")


def under_qemu(machine: Machine) -> None:
    print("== Linux on Arm, under qemu", flush=True)
    machine = with_launcher(machine, "QEMU", "qemu-aarch64")
    bqsql = unpack(LINUX_ARM, machine.downloads, machine.folder)
    relays = {}

    def through_relay(endpoint: re.Match[str]) -> str:
        relays[endpoint[1]] = Relay(int(endpoint[2]))
        return f"&{endpoint[1]}=http://127.0.0.1:{relays[endpoint[1]].port}"

    url = re.sub(r"&(endpoint|storage_endpoint)=http://[\d.]+:(\d+)", through_relay, machine.url)
    rows = replace(machine, url=url).csv(
        bqsql,
        "SELECT n, MOD(n * 7919, 1000003) AS m, CONCAT('é', CAST(n AS STRING)) AS t"
        " FROM UNNEST(GENERATE_ARRAY(1, 1000000)) AS n ORDER BY n",
    )
    wanted = "n,m,t\n" + "".join(f"{n},{n * 7919 % 1000003},é{n}\n" for n in range(1, 1_000_001))
    got, checksum = (hashlib.sha256(text.encode()).hexdigest() for text in (rows, wanted))
    expect(f"bqsql reads a million rows, with the SHA-256 {checksum[:16]}…", got, checksum)

    rest, storage = (sum(relays[key].reply_sizes) for key in ("endpoint", "storage_endpoint"))
    # Over REST, each row is 40 bytes of JSON or more, and gzip leaves several of them.
    path = "Storage Read" if rest < 1_000_000 < storage else "REST"
    what = f"They came over Storage Read: {storage:,} bytes, and {rest:,} over REST"
    expect(what, path, "Storage Read")


def main() -> None:
    checks = {"linux": on_linux, "wine": under_wine, "qemu": under_qemu}
    parser = argparse.ArgumentParser("scripts/check-release", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=checks, help="all, if none is named")
    parts = parser.parse_args().parts
    CACHE.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            machine = new_machine(Path(folder))
            print(f"ok  {download(machine.downloads)} files have their checksums", flush=True)
            for part in dict.fromkeys(parts or checks):
                checks[part](machine)
    except (ReleaseError, subprocess.TimeoutExpired) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
    print(f"== Passed: {', '.join(parts or checks)}")


if __name__ == "__main__":
    main()
