"""Automata as other tools write them: OpenFst's text format, and Graphviz source."""
