# Save as .gitlab-ci.yml, in a project made by: tvcheck --init c mine
stages: [build, test, report]
variables:
  # Name your own operators, and leave out --tier for the standard tier.
  SUITE: --tier smoke --op add
default:
  image: python:3.11
  # A suite can take a gigabyte, so it is no artifact. Each job builds the same one, and the cache
  # only saves time. The project's variable TVGEN holds the path or URL of a wheel, or
  # git+URL@COMMIT.
  before_script:
    - pip install "$TVGEN"
    - tvgen build $SUITE
  cache: {key: vectors, paths: [vectors], policy: pull}

build:
  stage: build
  script:
    - cc -std=c99 -O2 -pthread mine/backend.c mine/tvrunner.c -o mine/runner
  cache: {key: vectors, paths: [vectors], policy: pull-push}
  artifacts: {paths: [mine/runner]}

shard:
  stage: test
  parallel: 2
  script:
    - mkdir -p shards
    - >-
      tvcheck --backend exec:mine/runner --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"
      --json "shards/$CI_NODE_INDEX.json"
  allow_failure: {exit_codes: 1}  # The next job gives the verdict.
  artifacts: {when: always, paths: [shards]}

verdict:
  stage: report
  script:
    - tvcheck --merge shards --junit report.xml --html report.html
  artifacts:
    when: always
    paths: [report.html]
    reports: {junit: report.xml}
