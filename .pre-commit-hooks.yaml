- id: herkos-scan
  name: herkos scan
  description: Audit the MCP configs in a commit, without starting any server.
  entry: herkos scan
  language: python
  require_serial: true
  files: |
    (?x)(^|/)(
      \.?mcp\.json
      | mcp[-_]config\.json
      | (cline_)?mcp_settings\.json
      | claude_desktop_config\.json
      | opencode\.jsonc?
      | \.(vscode|gemini|zed|amp)/settings\.json
      | \.codex/config\.toml
      | \.continue/mcpServers/[^/]+\.(ya?ml|jsonc?)
      | \.kiro/agents/[^/]+\.json
    )$
