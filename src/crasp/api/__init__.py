"""The public functions. Each takes any kind of input and calls the layers below."""
