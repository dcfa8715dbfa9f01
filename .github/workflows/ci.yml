name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  OPENVINO_TELEMETRY_OPTOUT: "1"

jobs:
  linux:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run

  windows:
    runs-on: windows-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install --requirement packaging/requirements.lock --editable .
      - run: python -m pytest

  bundles:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: packaging/build
      - run: sudo .venv/bin/python -m tests.bundles.check deb
      - uses: actions/upload-artifact@v4
        with:
          name: bundles
          path: dist/

  windows-bundle:
    needs: bundles
    runs-on: windows-latest
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: bundles
      - run: unzip -q ./*-windows-x86_64.zip
      - run: ./ovdiag-*/ovdiag-cli.exe diagnose builtin:tiny
