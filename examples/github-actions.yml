# Copy to .github/workflows/herkos.yml, and set the variable HERKOS_SPEC, for the repository or the
# organisation, to what pip should install: an exact version, or a git URL with a commit.
# A repository with no agent files passes. For one that has findings already, run the first scan
# below with --adopt, and commit .herkos-ignore.toml. The two kinds that it skips are advice: to put
# a server behind herkos, and not to pipe a tool's own installer into a shell.
name: herkos
on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 5 * * *"

permissions:
  contents: read

env:
  HERKOS_SPEC: ${{ vars.HERKOS_SPEC }}

jobs:
  # A pull request is untrusted, so this job starts no server.
  configs:
    runs-on: ubuntu-latest
    permissions:
      actions: read # A private repository needs this to upload SARIF.
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: pipx install "$HERKOS_SPEC"
      - run: herkos scan . --skip unbrokered --skip unverified-installer
      - if: ${{ !cancelled() && hashFiles('herkos-baseline.json') != '' }}
        run: herkos scan . --skip unbrokered --skip unverified-installer --baseline herkos-baseline.json
      - if: ${{ !cancelled() }}
        run: herkos scan . --skip unbrokered --skip unverified-installer --fail-on never --format sarif > herkos.sarif
      # Remove this step where code scanning is not enabled.
      - if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: herkos.sarif

  # A server can change with no commit. Where a baseline is committed, this job runs the merged
  # configs' servers, so herkos must find here whatever they need, such as Node or uv. To make one:
  #   herkos scan . --probe --baseline herkos-baseline.json --update-baseline
  definitions:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - if: ${{ hashFiles('herkos-baseline.json') != '' }}
        run: pipx install "$HERKOS_SPEC"
      - if: ${{ hashFiles('herkos-baseline.json') != '' }}
        run: herkos scan . --skip unbrokered --skip unverified-installer --probe --baseline herkos-baseline.json
