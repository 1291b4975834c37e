"""Declared arguments: their kinds, their checks and their form in YAML."""
