"""Which commit of the user's a night measures, and where in their repository a suite lies."""

import os
import re
import subprocess
from pathlib import Path


def revision(folder: Path) -> tuple[str, list[str]]:
    """The commit that the folder is at, and its tags, with `dirty` if tracked files differ."""
    commit = _git(folder, "rev-parse", "--verify", "HEAD")
    if not commit:
        return os.environ.get("GITHUB_SHA") or os.environ.get("CI_COMMIT_SHA", ""), []
    dirty = _git(folder, "status", "--porcelain", "--untracked-files=no")
    return commit, _git(folder, "tag", "--points-at", "HEAD").split() + ["dirty"] * bool(dirty)


def location(file: Path) -> str:
    """The same in every clone of a repository. Outside one, it is the file's whole path."""
    folder = file.resolve().parent
    if not (top := _git(folder, "rev-parse", "--show-toplevel")):
        return str(file.resolve())
    origin = _git(folder, "remote", "get-url", "origin") or top
    repository = re.split(r"[:/\\]", origin.rstrip("/").removesuffix(".git"))[-1]
    return f"{repository}/{_git(folder, 'rev-parse', '--show-prefix')}{file.resolve().name}"


def _git(folder: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()
