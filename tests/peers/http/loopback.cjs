// Preloaded into servers that would listen on every interface. Prints the port that was bound.
const net = require("node:net");
const listen = net.Server.prototype.listen;

net.Server.prototype.listen = function (port, ...rest) {
  this.once("listening", () => console.error(`listening on http://127.0.0.1:${this.address().port}/`));
  return listen.call(this, Number(port), "127.0.0.1", rest.find((word) => typeof word === "function"));
};
