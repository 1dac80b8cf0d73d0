name: PyTorch upgrade
on: workflow_dispatch
permissions:
  contents: read
env:
  SOURCE: ${{ vars.CONFORMANCE_SOURCE }}
jobs:
  run:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        torch: ["2.13.0", "2.14.1"]
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install "torch==${{ matrix.torch }}" "$SOURCE"
      # Refutations, which exit 1, are for the next job to compare.
      - run: >-
          conformance run --target torch --suite core --suite operators
          --json "${{ matrix.torch }}.json" || test $? -eq 1
      - uses: actions/upload-artifact@v6
        with:
          name: torch-${{ matrix.torch }}
          path: ${{ matrix.torch }}.json
  diff:
    needs: run
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install "$SOURCE"
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: conformance diff 2.13.0.json 2.14.1.json
