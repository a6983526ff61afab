"""The fault drill: agents and an operator work on while the server's processes are killed under them."""
