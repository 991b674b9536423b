"""A suite on disk: reading it, writing it and selecting its cases."""
