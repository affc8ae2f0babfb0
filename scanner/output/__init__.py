"""The forms of a report: text, JSON and SARIF. They only render; none judges."""
