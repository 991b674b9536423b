"""Groups failures by cause, and finds when each occurs and what it does to the output."""
