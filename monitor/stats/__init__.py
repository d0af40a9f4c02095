"""Statistics in NumPy, with no I/O and no clock. NaN stands for undefined."""
