"""What everything counts in: ticks, work, shares, and the record of a run."""
