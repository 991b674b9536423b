"""How often the diagnosis is right, judged on cases that it did not see."""
