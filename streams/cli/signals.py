"""One way out for commands that run until they are stopped."""

import signal


def stop_on_sigterm() -> None:
    """Make SIGTERM, and a closed terminal, unwind the command as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
