name: Autograd conformance
on: [push, pull_request]
permissions:
  contents: read
jobs:
  baseline:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.CONFORMANCE_SOURCE }}
      - run: python -m venv envs/mine && envs/mine/bin/pip install .
      - run: conformance run --target module:myframework@envs/mine --baseline baseline.toml
