"""Made-up credentials, assembled here so that no scanner takes them for real."""

OPAQUE = "q7Zr2LmX9vKd4TnB" + "8sWc1YhF6gJp3RuE5aNo"
GITHUB_TOKEN = "gh" + "p_" + OPAQUE
