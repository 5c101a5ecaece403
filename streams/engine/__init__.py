"""Events and a patient's state in; the next state, scores and alerts out."""
