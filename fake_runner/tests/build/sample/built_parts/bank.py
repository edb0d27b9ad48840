"""Importing this works on the fake, and raises in a component."""

import os

URL = os.environ["BANK_URL"]
