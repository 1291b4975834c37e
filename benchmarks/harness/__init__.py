"""What all benchmarks share: the peers, the pictures and the clock."""
