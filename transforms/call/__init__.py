"""A call from start to end: unpack, plan, execute, move the labels, pack."""
