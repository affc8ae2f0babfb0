// Preloaded into the conformance suite, which sends no token: adds one to each of its requests.
const { subscribe } = require("node:diagnostics_channel");
const value = `Bearer ${process.env.BEARER_TOKEN}`;

subscribe("undici:request:create", ({ request }) => request.addHeader("authorization", value));

const http = require("node:http");
const request = http.request;
http.request = (...words) => request(...words).setHeader("authorization", value);
require("node:module").syncBuiltinESMExports();
