"""Training a fixed-point model until `diff` proves it right at every length."""
