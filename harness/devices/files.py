"""Our files on a phone. Each is named by its SHA-256; folders of links give them other names."""

import re
import shlex
import uuid
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from backend.cache.space import CachedFile, surplus
from backend.errors import ToolError
from harness.devices.link import Link
from harness.support.files import file_hash

FOLDER = "/data/local/tmp/vkbench"
LOCK_FILE = f"{FOLDER}/lock"
WORKING_FOLDERS = f"{FOLDER}/work-{'[0-9a-f]' * 32}"
DIGEST = "[0-9a-f]" * 64  # as a shell pattern
KEEP_DAYS = 30  # after a file's last use; every new model and precision adds one
KEEP_BYTES = 2_000_000_000  # from earlier runs
BLOCK_BYTES = 1 << 20
HASH_SECONDS = 120.0  # for a phone to hash the largest model that fits its GPU


class Files:
    """Use it only while holding the phone's lock."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._verified: set[str] = set()
        self._digests: dict[tuple[Path, int, int], str] = {}  # each load asks for its weights

    def place(self, local: Path) -> str:
        """The path of a verified copy of `local` on the phone. It is pushed only if need be."""
        status = local.stat()
        version = local, status.st_size, status.st_mtime_ns
        digest = self._digests[version] = self._digests.get(version) or file_hash(local)
        remote = f"{FOLDER}/{digest}"
        if remote not in self._verified:
            found = self._link.run(f"touch -c {remote}; sha256sum {remote}", seconds=HASH_SECONDS)
            if not found.stdout.startswith(digest):
                self._push(local, remote, digest)
            self._verified.add(remote)
        return remote

    def _push(self, local: Path, remote: str, digest: str) -> None:
        # Through `cat`, since adb's own push has no timeout and gives no reason when it fails.
        # The second `cat` takes the rest of the input, so that the first one's complaint arrives.
        draft = f"{remote}.part"
        write = f"cat >{draft} && chmod 755 {draft} && sha256sum {draft} || cat >/dev/null"
        command = (
            f'trap "rm -f {draft}" EXIT HUP; sum=$({write}); '
            f'[ "${{sum%% *}}" = {digest} ] && mv -f {draft} {remote}'
        )
        with local.open("rb") as file:
            pushed = self._link.run(
                command, iter(partial(file.read, BLOCK_BYTES), b""), HASH_SECONDS
            )
        if pushed.status == 0:
            return
        what = f"Could not copy {local.stat().st_size / 1e6:.1f} MB to phone {self._link.serial}"
        if pushed.stderr:
            raise storage_error(what, pushed.stderr)
        raise ToolError(f"{what}: it arrived damaged. Try another cable or USB port.")

    def make_folder(self, files: Mapping[str, Path]) -> str:
        folder = f"{FOLDER}/work-{uuid.uuid4().hex}"
        steps = [["mkdir", folder]]
        steps += [
            ["ln", "-s", self.place(path), f"{folder}/{name}"] for name, path in files.items()
        ]
        made = self._link.run(" && ".join(map(shlex.join, steps)))
        if made.status:
            raise storage_error(
                f"Could not make a folder on phone {self._link.serial}", made.stderr
            )
        return folder

    def remove_folder(self, folder: str) -> None:
        self._link.run(shlex.join(["rm", "-rf", folder]))

    def sweep(self) -> None:
        """Remove what killed runs left half written, what has long gone unused, and any surplus."""
        self._link.run(f"rm -rf {WORKING_FOLDERS}; " + _each("rm -f $file", suffix=".part"))
        # One process for all the files, since each takes a phone some milliseconds to start.
        listing = self._link.run(f"date +%s; cd {FOLDER} && stat -c '%Y %s %n' {DIGEST}").stdout
        rows = re.findall(r"^(\d+) (\d+) ([0-9a-f]{64})$", listing, re.MULTILINE)
        entries = [CachedFile(int(used), int(size), name) for used, size, name in rows]
        oldest = int(now[0]) - KEEP_DAYS * 86400 if (now := re.match(r"\d+", listing)) else 0
        if gone := {*surplus(entries, KEEP_BYTES), *(e for e in entries if e.used < oldest)}:
            names = "\n".join(entry.path for entry in gone)
            self._link.run(f"cd {FOLDER} && xargs rm -f", [names.encode()])

    def remove_all(self) -> int:
        """Remove our files, and our folder unless it holds others. Returns the bytes freed."""
        removed = self._link.run(_each("stat -c %s $file; rm -f $file"))
        if removed.stderr:
            raise storage_error(f"Could not clean phone {self._link.serial}", removed.stderr)
        self._link.run(f"rm -f {LOCK_FILE}; rmdir {FOLDER}")
        self._verified.clear()
        return sum(map(int, removed.stdout.split()))


def _each(command: str, suffix: str = "") -> str:
    """A shell loop over the files that are named as only we name them."""
    pattern = DIGEST + suffix
    return f"for file in {FOLDER}/{pattern}; do [ -f $file ] || continue; {command}; done"


def storage_error(what: str, stderr: str) -> ToolError:
    if "No space left" in stderr:
        return ToolError(f"{what}: its storage is full. Run `bench clean`, or free some space.")
    return ToolError(
        f"{what}: {stderr.rstrip('.')}. If {FOLDER} was made after `adb root`, remove it as root."
    )
