"""Reading a launch line: the commands inside it, and what they install or start."""
