"""usage.py FILE SECONDS COMMAND...: runs a command, for at most that long, and records its cost.

This is a process of its own because Linux starts a child's peak memory at its parent's, and the
benchmark itself may be large.
"""

import json
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the command ends too
    started = time.monotonic()
    child = subprocess.Popen(sys.argv[3:])
    signal.signal(signal.SIGALRM, lambda *_: child.kill())
    signal.alarm(int(sys.argv[2]))
    try:
        code = child.wait()
    finally:
        child.kill()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = {
        "seconds": time.monotonic() - started,
        "cpu_seconds": used.ru_utime + used.ru_stime,
        "peak_mb": used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
    }
    Path(sys.argv[1]).write_text(json.dumps(cost))
    sys.exit(code)
