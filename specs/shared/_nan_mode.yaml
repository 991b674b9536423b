# For operators that pick one of their inputs. A zero may have either sign.
vary:
  nan_mode: {values: [PROPAGATE, IGNORE], when: is_float(T)}
accuracy: {ulp: 0}
monotonic: true
