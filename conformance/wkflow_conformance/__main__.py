import sys

from wkflow_conformance._cli import main

sys.exit(main())
