"""Ways to write a formula that keep its meaning."""
