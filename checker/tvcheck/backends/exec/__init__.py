"""The backend `exec:COMMAND`: a program in any language, on any board."""
