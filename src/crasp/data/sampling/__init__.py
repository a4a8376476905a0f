"""Drawing labelled words from a language."""
