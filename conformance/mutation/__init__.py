"""The long mutation run: every small change to the reference client's protocol layers."""
