from crasp.transformer.fixed.extraction.extractor import MAX_CANDIDATES, MAX_CLASSES  # noqa: F401
