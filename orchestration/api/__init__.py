"""The REST API. Its router is the one declaration of each operation."""
