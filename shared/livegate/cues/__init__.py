"""Kinds of evidence. A module here that names a subclass of Cue as `CUE` is a `kind` that recipes can use."""
