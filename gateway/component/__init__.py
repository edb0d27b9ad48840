"""The code inside the gateway component."""
