"""What commands say on stderr."""

import sys


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)
