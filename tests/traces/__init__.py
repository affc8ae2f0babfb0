"""Made-up days of an agent, honest and hijacked, for the guard. All are model-written."""
