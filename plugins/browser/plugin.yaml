name: browser
description: Reads and clicks through web pages in Chromium, with Playwright's MCP server.
# Chromium's own sandbox cannot start inside talaria's, which confines it instead.
command: >-
  node node_modules/@playwright/mcp/cli.js --headless --isolated --no-sandbox --executable-path "$CHROMIUM"
  --proxy-server "$http_proxy" --output-dir "$HOME/output" --output-max-size 50000000
env:
  CHROMIUM: /usr/bin/chromium
tools: true
internet: true
