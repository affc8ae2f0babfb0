// The TypeScript SDK's client. Takes a URL or a command, and the calls to make as JSON on stdin.
import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CreateMessageRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [target, ...args] = process.argv.slice(2);
const headers = { authorization: `Bearer ${process.env.LISTENER_TOKEN}` };
const transport = target.startsWith("http://")
  ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers } })
  : new StdioClientTransport({ command: target, args, env: process.env });

const client = new Client({ name: "ts-peer", version: "1" }, { capabilities: { sampling: {} } });
client.setRequestHandler(CreateMessageRequestSchema, async () => ({
  model: "none",
  role: "assistant",
  content: { type: "text", text: "sampled by the client" },
}));
await client.connect(transport);

const tools = (await client.listTools()).tools.map((tool) => tool.name);
const answers = await Promise.all(
  JSON.parse(readFileSync(0, "utf8")).map(([name, args]) =>
    client.callTool({ name, arguments: args }).then((result) => result.content[0].text, (error) => error.code),
  ),
);
console.log(JSON.stringify({ tools, answers }));
await transport.terminateSession?.();
await client.close();
