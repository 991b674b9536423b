"""From failures to their causes: when each strikes, and what it does to the output."""
