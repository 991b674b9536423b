"""The commands that check and show specs without writing a suite."""
