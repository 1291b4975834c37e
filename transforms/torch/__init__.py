"""The executor in plain torch operations, for tensors on any device."""
