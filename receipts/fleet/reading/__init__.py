"""The administrator's side: checking what a store holds against a roster."""
