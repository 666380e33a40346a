"""The fixtures that several test files share."""

from browser import chromium, page  # noqa: F401
from machine import machine  # noqa: F401
from rig import rig  # noqa: F401
from web_standin import standin  # noqa: F401
