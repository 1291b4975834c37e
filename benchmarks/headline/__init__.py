"""The headline workloads, each beside its peers."""
