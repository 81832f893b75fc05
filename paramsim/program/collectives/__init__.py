"""Collective operations as data: rounds of (source, destination, size)."""
