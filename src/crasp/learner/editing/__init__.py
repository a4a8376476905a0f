"""Changing a formula that is right, or nearly so."""
