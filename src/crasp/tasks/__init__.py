"""Tasks that are not written as programs: next-token sets, the catalogue, and tasks in Python."""
