op: floor
summary: Each element rounded down.
extends: ceil
