"""The integration branch: the merge queue that lands cards on it, and following the base."""
