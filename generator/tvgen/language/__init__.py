"""The expressions that specs are written in."""
