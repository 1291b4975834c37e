"""The executor for NumPy arrays: it maps each pass of a plan to a kernel, and runs it."""
