"""What the kernels count on: rows as lists and bitsets, and a search laid out in arrays."""
