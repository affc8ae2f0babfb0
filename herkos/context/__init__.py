"""What `herkos context` shares with the brokers that let its spans leave."""
