"""Sets of a machine's states as binary decision diagrams (BDDs), for machines with many small counts."""
