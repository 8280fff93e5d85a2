"""Temporary folders for users' texts, which do not outlast a killed process."""

import subprocess
import sys
import tempfile
from functools import cache

# The read ends when the other end of the pipe closes, however that process ends.
_REMOVER = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=_root(tempfile.gettempdir())[0].name)


@cache
def _root(parent: str) -> tuple[tempfile.TemporaryDirectory[str], subprocess.Popen[bytes]]:
    root = tempfile.TemporaryDirectory(prefix="genes-", dir=parent, ignore_cleanup_errors=True)
    remover = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _REMOVER, root.name],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    return root, remover
