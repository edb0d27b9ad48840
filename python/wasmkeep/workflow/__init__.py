from wkflow import *  # noqa: F403
