"""Plan: the values that steps state, and the rules for folding them into passes."""
