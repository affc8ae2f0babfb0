- id: herkos-scan
  name: herkos scan
  description: Audit the repository's MCP configs, hooks, permissions, skills and rules files.
  entry: herkos scan . --skip unbrokered --skip unverified-installer
  language: python
  pass_filenames: false
  always_run: true
