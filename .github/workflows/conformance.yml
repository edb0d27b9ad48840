name: Conformance

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: conformance-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  matrix:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Set up the toolchains
        run: |
          scripts/setup dev native go typescript rust jco
          echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      - name: Run every case for every client
        run: >
          wkflow-conformance run --runner fake,component --markdown "$GITHUB_STEP_SUMMARY"
          --junit build/reports/junit.xml --html build/reports/matrix.html
          --json build/reports/matrix.json
      - name: Keep the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: conformance
          path: build/reports
      - name: Fuzz the clients against each other
        if: ${{ !cancelled() }}
        run: wkflow-conformance fuzz --seed 1
      - name: Kill the mutants
        if: ${{ !cancelled() }}
        run: wkflow-conformance mutants
