"""Files and frames to rows; results to files."""
