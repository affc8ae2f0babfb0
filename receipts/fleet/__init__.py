"""A team's logs: shipping them to a store, checking them there, and exporting them."""
