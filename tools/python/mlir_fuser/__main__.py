"""The command line: fuser's own, and `export`."""

import os
import signal
import sys

from . import _native


def main() -> int:
    if sys.argv[1:2] == ["export"]:
        from ._export.command import run

        return run(sys.argv[2:])
    # Python's handler would wait for the native command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _native.run_command_line([b"fuser", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(main())
