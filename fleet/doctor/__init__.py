"""`fleet doctor`."""
