"""Kinds of evidence, each with a per-frame and a per-attempt half."""
