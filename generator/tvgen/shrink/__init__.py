"""Makes a failing case smaller while the backend still fails on it."""
