"""Settings for the tests of every part."""

import os
import sysconfig

from hypothesis import settings

# The set-up puts every tool beside this Python, so tests find them without an activated venv.
os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]

# The developer's own settings must not aim a test at their server.
os.environ.pop("WKFLOW_URL", None)
os.environ.pop("WKFLOW_TOKEN", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
