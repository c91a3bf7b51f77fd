"""Which commit of the user's a night measures."""

import os
import subprocess
from pathlib import Path


def revision(folder: Path) -> tuple[str, list[str]]:
    """The commit that the folder is at, and its tags, with `dirty` if tracked files differ."""
    commit = _git(folder, "rev-parse", "--verify", "HEAD")
    if not commit:
        return os.environ.get("GITHUB_SHA") or os.environ.get("CI_COMMIT_SHA", ""), []
    dirty = _git(folder, "status", "--porcelain", "--untracked-files=no")
    return commit, _git(folder, "tag", "--points-at", "HEAD").split() + ["dirty"] * bool(dirty)


def _git(folder: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()
