"""The soak. `make soak` runs __main__.py, and test_soak.py tests the checks."""
