"""One workflow as an actor: it answers calls (R1 to R5), and runs on its alarm (R14 to R17).

The same code runs in the fake runner and inside a component. `seams` has all that differs.
"""
