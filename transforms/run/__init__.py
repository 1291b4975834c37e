"""Run: take a call apart, walk its steps and carry out the passes."""
