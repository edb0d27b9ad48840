"""wkflow against its peers and its floors: ``python -m benchmarks``. See docs/performance.md."""
