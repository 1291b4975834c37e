"""Each module makes one page of docs/reference/, for write_reference.py."""
