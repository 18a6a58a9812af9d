import { once } from "node:events";
import net from "node:net";
import path from "node:path";
import { connect } from "../../components/hosts/ssh/connect";
import { refuseUnbootedServers } from "../../sandbox/engine/unbooted";
import { writeConfig } from "../support/files";

test("a sandbox that boots no server refuses SSH to one at once, and lets other connections be", async () => {
  const project = { primaryIps: [{ ipAddress: "127.0.0.2" }] };
  const original = net.Socket.prototype.connect;
  const server = net.createServer((socket) => socket.end()).listen(0, "127.0.0.1");
  refuseUnbootedServers(path.dirname(writeConfig("", { "hetzner.json": JSON.stringify(project) })));
  try {
    const target = { server: "web", address: "127.0.0.2", hostKey: "ssh-ed25519 AAAA", connectTimeout: 500 };
    await expect(connect(target)).rejects.toThrow("set hosts.renderTo");
    if (!server.listening) await once(server, "listening");
    await once(net.connect((server.address() as net.AddressInfo).port, "127.0.0.1").resume(), "end");
  } finally {
    net.Socket.prototype.connect = original;
    server.close();
  }
});
