"""Manifests, training, protocols, error rates, simulation and reports."""
