"""Runs inside the command: a whole run, its journal, the merge of shards and the verdict."""
