"""The methods that look for a witness or a proof, one a file."""
