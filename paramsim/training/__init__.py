"""The one driver of a run: updates, goals, stragglers, memory and the check of the numerics."""
