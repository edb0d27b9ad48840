"""The gateway: a front that turns an HTTP request into a call."""
