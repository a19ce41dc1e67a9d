name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  without-ros:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: --shm-size 512m
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run

  ros:
    strategy:
      fail-fast: false
      matrix:
        distribution: [humble, jazzy, kilted, lyrical]
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container:
      image: ros:${{ matrix.distribution }}-ros-base
      options: --shm-size 512m
    defaults:
      run:
        shell: bash
    env:
      DEBIAN_FRONTEND: noninteractive
    steps:
      - uses: actions/checkout@v4
      - name: Install the dependencies
        run: |
          apt-get update
          apt-get install -y git python3-venv "ros-$ROS_DISTRO-cv-bridge" \
            umockdev gir1.2-umockdev-1.0 python3-gi libegl1 libgl1 libgfortran5
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install -y --from-paths . --ignore-src
      - name: Build with colcon
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          make .venv/ready-dev
          .venv/bin/python -m colcon build
      - name: Test, launch files included
        run: |
          source install/setup.bash
          make test-main
