"""What a MIMD scheme is written in: a node, its groups and parts, and operations as plain data."""
