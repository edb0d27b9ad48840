"""The runner as it is deployed: ``orders`` and ``script``, each built into a component."""
