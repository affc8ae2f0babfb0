# Copy to .github/workflows/herkos.yml, and set the repository variable HERKOS_SPEC to what pip
# should install: an exact version, or a git URL with a commit.
#
# Create the baseline once, and commit it:
#   herkos scan .mcp.json --probe --baseline herkos-baseline.json --update-baseline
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
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: pipx install "$HERKOS_SPEC"
      - run: herkos scan .mcp.json --baseline herkos-baseline.json
      - if: ${{ !cancelled() }}
        run: herkos scan .mcp.json --baseline herkos-baseline.json --format sarif --fail-on never > herkos.sarif
      - if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: herkos.sarif

  # A server can change with no commit. This job runs the merged config's servers, so herkos must
  # find here whatever they need, such as Node or uv.
  definitions:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: pipx install "$HERKOS_SPEC"
      - run: herkos scan .mcp.json --probe --baseline herkos-baseline.json
