"""The experiments of the two papers that wavemine implements."""
