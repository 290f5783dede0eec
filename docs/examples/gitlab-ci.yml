# Run a new pipeline with the variable GOOD set to a commit that was fine. The image needs bisectd, git and Postgres;
# with BISECTD_SERVER and BISECTD_TOKEN set, it needs no Postgres.
bisect:
  rules:
    - if: $GOOD
  timeout: 3h
  variables:
    GIT_DEPTH: "0"
  script:
    - git fetch --force --tags origin # The runner may fetch only the pipeline's own ref, and keep a tag that has moved.
    - bisectd run --good "$GOOD" --metric latency --max-time 170m --json -- ./bench.sh >bisection.json
  allow_failure:
    exit_codes: [3, 4] # nothing regressed; inconclusive
  artifacts:
    when: always
    paths: [bisection.json]
