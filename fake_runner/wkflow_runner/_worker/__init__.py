"""A worker: it runs Python workflows whose records are with keepers, behind a gateway."""
