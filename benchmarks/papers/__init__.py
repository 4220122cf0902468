"""The papers' cues and classifiers, and calibration, on the real footage."""
