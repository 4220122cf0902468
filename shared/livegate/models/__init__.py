"""Recipes, classifiers, client models, fusion and the model file."""
