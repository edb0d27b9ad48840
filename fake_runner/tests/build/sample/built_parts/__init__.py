rate = 20  # `from built_parts import rate` gives this, not the module.
