"""Names that users type: of our own things, and of their code."""
