"""All the mathematics: what networks compute, and how many operations that takes."""
