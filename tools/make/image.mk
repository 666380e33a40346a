# The appliance image. docs/image.md explains the variables.

GPU ?= none
KEYS ?= keys
COMPRESSION ?= 15
NVIDIA_MODULES ?= kernel-open
IMAGE_OUT ?= $(BUILD)/image
IMAGE_CACHE ?= $(BUILD)/image-cache

.PHONY: image bundle test-image

IMAGE_SETTINGS = GPU="$(GPU)" DEB="$(abspath $(DEB))" KEYS="$(abspath $(KEYS))" \
	OUT="$(abspath $(IMAGE_OUT))" CACHE="$(abspath $(IMAGE_CACHE))" COMPRESSION="$(COMPRESSION)" \
	OVERLAY="$(abspath $(OVERLAY))" PACKAGES="$(PACKAGES)" \
	MIRROR="$(MIRROR)" SECURITY_MIRROR="$(SECURITY_MIRROR)" \
	NVIDIA_RUN="$(abspath $(NVIDIA_RUN))" NVIDIA_MODULES="$(NVIDIA_MODULES)"

image: deb ## Build the disk image and its update in build/image (GPU=none, nvidia or amd)
	@image/build $(IMAGE_SETTINGS) PRODUCTS="disk bundle"

bundle: deb ## Build only the update
	@image/build $(IMAGE_SETTINGS) PRODUCTS=bundle

test-image: deb ## Build the image and test it in qemu (TESTS='-k name' picks some)
	@$(PYTHON) -m pytest -v --durations=10 -o pythonpath=tests/system tests/image $(TESTS)
