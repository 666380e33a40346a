# State folders and profiles that later releases must open: see tests/compat/README.md.

.PHONY: compat-generation
compat-generation: ## Keep a state folder and profiles of this version in tests/compat
	@$(MAKE) $(PARALLEL) test-parts
	@PYTHONPATH=tests/system $(PYTHON) tests/compat/make_generation.py
