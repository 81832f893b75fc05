"""Hopfield networks, self-organising maps and competitive learning."""
