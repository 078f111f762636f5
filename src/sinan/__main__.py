"""The `sinan` command. It runs `hook` without importing what the other commands need."""

import gc
import sys
import time


def main() -> None:
    gc.set_threshold(20_000)  # by default, collecting takes a fifth of start-up
    if sys.argv[1:2] == ["hook"]:
        began = time.monotonic()
        from sinan.cli.hook import hook

        hook(sys.argv[2:], began)
    else:
        from sinan.cli.main import app

        app(prog_name="sinan")


if __name__ == "__main__":
    main()
