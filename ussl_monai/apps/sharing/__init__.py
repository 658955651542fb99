"""Handing a model to another site, and getting its scores back."""
