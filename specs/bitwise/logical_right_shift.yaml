op: logical_right_shift
summary: A shift to the right, which fills with zeros.
extends: _shift
