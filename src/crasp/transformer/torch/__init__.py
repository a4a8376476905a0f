"""The architecture in PyTorch (`module`), with a program's weights (`compiled`), and in TransformerLens."""
