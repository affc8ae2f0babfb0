"""OAuth logins: where they are kept, how they are made, and how brokers share them."""
