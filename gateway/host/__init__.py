"""The gateway component in front of a fake runner, for rehearsals."""
