- id: herkos-scan
  name: herkos scan
  description: Audit the repository's MCP configs, hooks, permissions, skills and rules files.
  entry: herkos scan . --skip unbrokered
  args: [--fail-on, high]
  language: python
  pass_filenames: false
  always_run: true
