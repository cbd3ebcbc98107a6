"""Planning a run as tasks, and running them."""
