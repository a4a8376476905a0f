"""From any weights to a program: `fixed` to `plus` (Theorem B.10), and `log` to `full`."""
