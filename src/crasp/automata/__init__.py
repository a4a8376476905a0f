"""Regexes, finite automata, and which of them programs can define."""
