"""The backends that ship with tvcheck. None imports the reference or sees expected outputs."""
