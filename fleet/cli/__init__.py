"""The command line. Commands import slow modules only when they run, to keep start-up fast."""
