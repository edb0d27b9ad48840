"""Nothing imports this module, whose name an attribute of its package has too."""
