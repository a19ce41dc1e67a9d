# make demo [INPUT=photo|folder|video|bag] [MODEL=name]    make test    make lint

PYTHON ?= python3
OUT ?= demo_output

# Where rclpy comes from: the sourced distribution, community wheels, or nowhere.
ROS := $(or $(ROS_DISTRO),$(if $(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m)),wheels,none))
PIP := -m pip install --quiet --no-compile
WHEELS := --no-deps --require-hashes -r requirements/ros-wheels.txt
PYTEST := -m pytest -q
READY := .venv/ready-$(ROS)
# No wheel has tf2_msgs. The tests compile it; the demo does without, and so needs no compiler.
TF2_MSGS := $(if $(filter wheels,$(ROS)),.venv/ready-tf2)

ifdef ROS_DISTRO
VENV_FLAGS := --system-site-packages
PINS := $(shell $(PYTHON) -c 'import numpy; numpy.__version__ < "2" and print("-c requirements/numpy1.txt")')
endif

# The real cv_bridge is Debian's, so take the Python that has it: PyPI's is a partial rewrite that
# misreads 16UC1. tflite-runtime stops at Python 3.11, and its environment needs the ROS wheels.
LEGACY_PYTHON := $(if $(wildcard /usr/lib/python3/dist-packages/cv_bridge),/usr/bin/python3,$(PYTHON))
ifeq ($(ROS)-$(shell $(LEGACY_PYTHON) -c 'import sys; print(sys.version_info < (3, 12))'),wheels-True)
LEGACY := .venv-legacy/ready
endif

.PHONY: demo test test-main test-legacy test-training lint environments clean

demo: $(READY)
	@.ci/loopback-only .venv/bin/python -m mono_depth_ros.demo --out "$(OUT)" \
		$(if $(MODEL),--model "$(MODEL)") $(if $(FOV),--fov "$(FOV)") $(if $(INPUT),"$(INPUT)")

# Two at a time, each printing when it ends.
test:
	$(MAKE) -j2 --output-sync=target test-main test-training test-legacy

test-main: .venv/ready-dev $(TF2_MSGS)
	.ci/loopback-only .venv/bin/python $(PYTEST) --ignore test/training

test-legacy: $(LEGACY)
ifdef LEGACY
	.ci/loopback-only .venv-legacy/bin/python $(PYTEST) test/perception \
		test/nodes/test_cv_bridge.py test/nodes/test_depth_outputs.py
else
	@echo "Skipped the tflite-runtime tests: they need x86_64, Python 3.10 or 3.11 and no sourced ROS."
endif

# One thread: beside other tests, PyTorch's threads spend their time waiting for each other.
test-training: .venv-training/ready
	OMP_NUM_THREADS=1 .venv-training/bin/python $(PYTEST) test/training

lint: .venv/ready-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

environments: .venv-training/ready .venv/ready-dev $(TF2_MSGS) $(LEGACY)

clean:
	rm -rf .venv .venv-legacy .venv-training

$(READY): setup.py requirements/ros-wheels.txt
	$(PYTHON) -m venv --clear $(VENV_FLAGS) .venv
	touch .venv/COLCON_IGNORE
	.venv/bin/python $(PIP) $(PINS) -e ".[demo,energy]"
	$(if $(filter wheels,$(ROS)),.venv/bin/python $(PIP) $(WHEELS))
	touch $@

.venv/ready-dev: $(READY) requirements/dev.txt
	.venv/bin/python $(PIP) $(PINS) -r requirements/dev.txt -e ".[test]"
	touch $@

.venv/ready-tf2: .venv/ready-dev .ci/build-tf2-msgs requirements/ros-generators.txt
	.ci/build-tf2-msgs .venv
	touch $@

.venv-legacy/ready: requirements/legacy.txt requirements/ros-wheels.txt
	$(LEGACY_PYTHON) -m venv --clear $(if $(filter /usr/bin/%,$(LEGACY_PYTHON)),--system-site-packages) .venv-legacy
	touch .venv-legacy/COLCON_IGNORE
	.venv-legacy/bin/python $(PIP) -r requirements/legacy.txt
	.venv-legacy/bin/python $(PIP) $(WHEELS)
	touch $@

.venv-training/ready: setup.py requirements/training.txt
	$(PYTHON) -m venv .venv-training
	touch .venv-training/COLCON_IGNORE
	.venv-training/bin/python $(PIP) -r requirements/training.txt -e ".[test,train]"
	touch $@
