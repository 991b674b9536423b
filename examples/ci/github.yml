# Save as .github/workflows/conformance.yml, in a project made by: tvcheck --init c mine
name: conformance
on: [push, pull_request]
jobs:
  conformance:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      # The repository variable TVGEN holds the path or URL of a wheel, or git+URL@COMMIT.
      - run: pip install "$TVGEN"
        env: {TVGEN: "${{ vars.TVGEN }}"}
      - run: cc -std=c99 -O2 -pthread mine/backend.c mine/tvrunner.c -o mine/runner
      - run: tvgen build --tier smoke --op add
      - run: tvcheck --backend exec:mine/runner --junit report.xml --html report.html
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: conformance, path: "report.*"}
