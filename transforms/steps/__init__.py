"""The transform classes, one family a file."""
