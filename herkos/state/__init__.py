"""Small notes that herkos keeps for itself between runs. Losing one never loosens a rule."""
