"""The only code that runs git. No Django."""
