"""The rules that a policy is made of."""
