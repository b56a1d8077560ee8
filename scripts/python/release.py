"""Builds a release into dist/.

Each target gets an archive of bqsql and the ODBC and ADBC libraries, and a wheel, in dist/TARGET/.
The jar and SHA256SUMS cover every target there that has this version, whichever run built it.
"""

import argparse
import sys

from release_binaries import check_binary
from release_build import build, require_compilers
from release_licences import third_party_licences
from release_packages import package, write_checksums, write_jar
from release_targets import ADBC, CHECKSUMS, JAR, JDBC, ODBC, ROOT, TARGETS, VERSION, Target
from release_tools import ReleaseError, require

ENTRIES = {
    ODBC: "SQLDriverConnectW",
    ADBC: "AdbcDriverInit",
    JDBC: "Java_bigquery_jdbc_Native_connect",
}


def release(targets: list[Target]) -> None:
    # All that can be missing shows before the long builds.
    for program in ("javac", "mvn"):
        require(program, "On Debian and Ubuntu: apt-get install default-jdk-headless maven")
    for target in targets:
        require_compilers(target)
    licences = {target: third_party_licences(target) for target in targets}

    for target in targets:
        print(f"== {target.name}", flush=True)
        built = build(target)
        check_binary(target, built / target.program, None)
        for stem, entry in ENTRIES.items():
            check_binary(target, built / target.library(stem), entry)
        CHECKSUMS.unlink(missing_ok=True)
        package(target, built, licences[target])
    join()


def join() -> None:
    targets = [target for target in TARGETS.values() if target.jar_part.is_dir()]
    if not targets:
        raise ReleaseError(f"dist/ has no target of version {VERSION}")
    print(f"== The jar, for {', '.join(target.name for target in targets)}", flush=True)
    write_jar(targets)
    files = [*(file for it in targets for file in (it.archive, *it.wheels)), JAR]
    write_checksums(files)
    for file in files:
        print(f"{file.stat().st_size / 1e6:5.1f} MB  {file.relative_to(ROOT)}")


def main() -> None:
    parser = argparse.ArgumentParser("scripts/release", description=__doc__)
    parser.add_argument(
        "targets", nargs="*", choices=TARGETS, metavar="TARGET", help=f"of {', '.join(TARGETS)}"
    )
    parser.add_argument("--join", action="store_true", help="write only the jar and SHA256SUMS")
    arguments = parser.parse_args()
    if arguments.join and arguments.targets:
        parser.error("--join builds no target")
    names = [] if arguments.join else dict.fromkeys(arguments.targets or TARGETS)
    try:
        release([TARGETS[name] for name in names])
    except ReleaseError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
