"""``python -m wkflow`` is the ``wkflow`` command."""

from wkflow._cli import main

raise SystemExit(main())
