// The TypeScript SDK's client: lists a server's tools, makes the given calls, prints what it saw.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "typescript-sdk", version: "1" });
await client.connect(new StdioClientTransport({ command, args }));
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const answers = await Promise.all(
  JSON.parse(calls).map(([name, values]) =>
    client.callTool({ name, arguments: values }).then(
      (result) => result.content[0].text,
      (error) => error.code,
    ),
  ),
);
await client.close();
console.log(JSON.stringify({ tools, answers }));
