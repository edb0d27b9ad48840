"""Orders from all four clients, against a runner process that is killed and starved."""
