op: logical_left_shift
summary: A shift to the left, which loses the bits that leave the type.
extends: _shift
