name: bisectd
description: Find the commit that made a test fail or flake, or a benchmark slow down
branding:
  icon: git-commit
  color: orange

inputs:
  mode:
    description: run finds the culprit between good and bad; compare says whether bad is worse than good
    default: run
  good:
    description: A revision that is fine
    required: true
  bad:
    description: A revision that is not
    default: HEAD
  command:
    description: The test or benchmark, as a bash script with -e and pipefail; leave it out if a job gives it
    default: ""
  flags:
    description: Further flags, quoted as in a shell, such as --metric latency --build 'make -j4'
    default: ""
  max-time:
    description: When to stop and report the range so far; keep it below the job's timeout-minutes
    default: 5h30m
  server:
    description: The URL of a bisectd server, by default BISECTD_SERVER; without one, the runs are made in this job
    default: ""
  token:
    description: A token for that server, by default BISECTD_TOKEN
    default: ""

outputs:
  state:
    description: found, no_regression or inconclusive; for compare, worse, better, same or inconclusive
    value: ${{ steps.bisectd.outputs.state }}
  culprit:
    description: The hash of the first culprit, if one commit is named
    value: ${{ steps.bisectd.outputs.culprit }}
  answer:
    description: The result in a sentence
    value: ${{ steps.bisectd.outputs.answer }}
  id:
    description: The number of the bisection or comparison
    value: ${{ steps.bisectd.outputs.id }}

runs:
  using: composite
  steps:
    - id: bisectd
      shell: bash
      # A cancel is sent to the step's first process alone.
      run: 'exec "$GITHUB_ACTION_PATH/scripts/action"'
      # Inputs travel as variables, so that no shell reads them as code.
      env:
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_GOOD: ${{ inputs.good }}
        INPUT_BAD: ${{ inputs.bad }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_FLAGS: ${{ inputs.flags }}
        INPUT_MAX_TIME: ${{ inputs.max-time }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_TOKEN: ${{ inputs.token }}
    # A canceled step has ten seconds, and the steps after it five minutes.
    - if: always()
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" finish'
