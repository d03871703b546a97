"""A full disk, and a kill at a chosen step."""

import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

_KILLED = """
import itertools, os, signal, sys
from hashweave.cli.main import main

steps, last = itertools.count(), int(sys.argv[1])

def watch(event, arguments):
    if event == "os.rename" and next(steps) == last:
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(watch)
main(sys.argv[2:])
"""


@contextmanager
def disk_full_at(n_bytes):
    """No file of this process can grow beyond `n_bytes`."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def is_killed_at_rename(step, *arguments):
    """Run a command, and kill it before its rename of that number, if it gets so far."""
    command = [sys.executable, "-c", _KILLED, *map(str, (step, *arguments))]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return done.returncode != 0
