"""What the public functions return, and how it prints."""
