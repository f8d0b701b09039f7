"""The `wavemine` command, also `python -m wavemine`: the settings of a process that is our own."""

import _thread
import gc
import sys
import threading

from wavemine.cli.main import main


def run() -> None:
    # Imports make many lasting objects. Scanning them, then and at exit, took half a second.
    gc.set_threshold(100_000)
    sys.unraisablehook = _repeat_interrupt
    status = main()
    gc.freeze()
    sys.exit(status)


def _repeat_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a destructor or a callback of the compiler's."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)


if __name__ == "__main__":
    run()
