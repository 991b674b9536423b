"""Decides whether outputs are right: guarded buffers, poison, bounds, excuses and evidence."""
