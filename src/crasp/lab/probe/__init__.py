"""Searching for the failures of a model that can only be run."""
