"""Floating-point transformers as people train them: loading, describing and bounding them."""
