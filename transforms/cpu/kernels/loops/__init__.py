"""Inner loops, compiled by Numba. Each is reached through `kernels.compiling.loop`."""
