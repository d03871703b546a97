import subprocess
import sys
from pathlib import Path


def test_nothing_is_lost_in_a_random_run():
    command = [sys.executable, "-m", "tests.torture", "--kills", "30"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "30 kills\n" in done.stdout
