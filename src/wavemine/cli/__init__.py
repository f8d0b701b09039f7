"""The `wavemine` command: one file per subcommand, and no mathematics."""
