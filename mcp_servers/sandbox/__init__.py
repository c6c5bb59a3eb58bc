"""Starting processes, and limiting what the operating system lets them access."""
