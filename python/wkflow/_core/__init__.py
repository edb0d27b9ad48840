"""What the runner, the suite and the C binding share with the client.

It is the only private part of `wkflow` that they may import, and it imports no other part.
"""
