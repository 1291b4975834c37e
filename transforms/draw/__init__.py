"""Draw: random parameters as a pure function of seed, epoch, key and step."""
