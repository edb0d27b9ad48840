"""What a served class can be: a Python workflow, or a component."""
