"""What a session enforces: the interface of a rule, and the order in which rules are asked."""
