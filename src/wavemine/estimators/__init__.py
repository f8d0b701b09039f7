"""The scikit-learn face of wavemine. No mathematics lives here."""
