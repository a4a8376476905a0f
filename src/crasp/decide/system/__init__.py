"""A machine as what each token adds to a vector of integers, and that vector's states."""
