"""Lets one process at a time measure on the GPU, while the others compile."""
import contextlib
import fcntl
import threading
from collections.abc import Iterator
from pathlib import Path


class GpuLock:
    """A lock on a file, so a process that dies gives it up. Its holder may take it again."""

    def __init__(self, path: Path) -> None:
        self.file = path.open("w")
        self.threads = threading.RLock()
        self.depth = 0

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        with self.threads:
            fcntl.flock(self.file, fcntl.LOCK_EX)
            self.depth += 1
            try:
                yield
            finally:
                self.depth -= 1
                if self.depth == 0:
                    fcntl.flock(self.file, fcntl.LOCK_UN)
