name: Autograd docs
on:
  pull_request:
    paths: ["docs/source/**", "torch/**.py", "reviews/**"]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      # This checks out the pull request's merge commit, whose first parent is the base.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.CONFORMANCE_SOURCE }}
      - run: git worktree add --detach "$RUNNER_TEMP/base" HEAD^1
      - run: mkdir -p reviews/citations
      - run: conformance docs --check --docs . --since "$RUNNER_TEMP/base" --specs reviews
