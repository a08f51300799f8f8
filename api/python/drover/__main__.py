"""The `drover` command of an installed package, and `python -m drover`."""

import os
import signal
import sys

from ._files import program


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program(), [program(), *sys.argv[1:]])


if __name__ == "__main__":
    main()
