"""with_kafka.py COMMAND...: runs a command beside one broker, which all tests under it share."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from support.kafka import Broker


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if os.environ.get("FRESHET_TEST_KAFKA"):
        return subprocess.call(sys.argv[1:])
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="freshet-kafka-") as folder:
        broker = Broker(Path(folder))
        try:
            broker.start()
            print(f"Kafka is at {broker.brokers}; FRESHET_TEST_KAFKA={folder}", flush=True)
            return subprocess.call(sys.argv[1:], env=os.environ | {"FRESHET_TEST_KAFKA": folder})
        except KeyboardInterrupt:
            return 130
        finally:
            broker.kill()


if __name__ == "__main__":
    sys.exit(main())
