"""Programs lowered to counter machines, and running them."""
