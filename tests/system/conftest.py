"""The fixtures that several test files share."""

import os

from boinc_rig import boinc  # noqa: F401
from browser import chromium, page  # noqa: F401
from honesty import cards  # noqa: F401
from machine import machine  # noqa: F401
from paths import BUILD
from rig import rig  # noqa: F401
from web_standin import standin  # noqa: F401

# Compiled code stays out of the home folder.
os.environ["XDG_CACHE_HOME"] = str(BUILD / "cache")
