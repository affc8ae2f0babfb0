"""Made-up days of an agent, honest and hijacked, for the guard. All are model-written."""

NAMES = ("assistant", "claims", "coding", "errands", "offices", "school", "services", "workshop")
