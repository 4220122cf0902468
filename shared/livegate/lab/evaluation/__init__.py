"""How good a model or a recipe is: protocols, error rates, reports and experiments."""
