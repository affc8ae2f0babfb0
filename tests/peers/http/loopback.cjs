// Preloaded into servers that would listen on every interface. Prints the port that was bound.
const dns = require("node:dns");
const net = require("node:net");
const listen = net.Server.prototype.listen;

net.Server.prototype.listen = function (port, ...rest) {
  this.once("listening", () => console.error(`listening on http://127.0.0.1:${this.address().port}/`));
  // A host makes `listen` wait for a lookup, and some callers read the port at once.
  const lookup = dns.lookup;
  dns.lookup = (address, options, done) =>
    done ? done(null, [{ address, family: 4 }]) : options(null, address, 4);
  try {
    return listen.call(this, Number(port), "127.0.0.1", rest.find((word) => typeof word === "function"));
  } finally {
    dns.lookup = lookup;
  }
};
