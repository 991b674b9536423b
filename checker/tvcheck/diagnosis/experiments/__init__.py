"""Tests conditions: `tvgen` builds cases near a failure, and the backend runs them."""
