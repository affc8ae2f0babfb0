"""Reading the text of rules files, skills and commands for signs of an attack."""
