# Save as .github/workflows/conformance.yml, in a project made by: tvcheck --init c mine
name: conformance
on: [push, pull_request]
permissions: {contents: read}
jobs:
  conformance:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with: {python-version: "3.11"}
      # The repository variable TVGEN holds the path or URL of a wheel, or git+URL@COMMIT.
      - run: pip install "$TVGEN"
        env: {TVGEN: "${{ vars.TVGEN }}"}
      - run: cc -std=c99 -O2 -pthread mine/backend.c mine/tvrunner.c -o mine/runner
      # Name your own operators, and leave out --tier for the standard tier.
      - run: tvgen build --tier smoke --op add
      - run: tvcheck --backend exec:mine/runner --junit report.xml --html report.html
      - uses: actions/upload-artifact@v7
        if: always()
        with: {name: conformance, path: "report.*"}
