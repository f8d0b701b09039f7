"""What both halves share: rows, columns, map-and-merge and model files."""
