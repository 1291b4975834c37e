"""Kernels on NCHW tensors. Each has a part on the host, which makes a `Call` for the device."""
