"""From a source file to its definitions, references and imports."""
