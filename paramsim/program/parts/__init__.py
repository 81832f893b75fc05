"""What a node can hold of a network."""
