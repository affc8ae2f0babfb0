"""Frames, the session state machine, policy, and the transports and sandbox that drive it."""
