"""What came of running cases: outcomes, their stored form, and earlier reports."""
