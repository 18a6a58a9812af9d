import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { pipeline } from "node:stream";
import { CroftError, messageOf } from "../../components/core/errors";
import { connect, ConnectError } from "../../components/hosts/commands";
import { UNREACHABLE } from "../exits";
import { CONNECT, type Selection, selectOne, selectService } from "./select";

const LOOPBACK = "127.0.0.1";

function end(status: number, message?: string): never {
  if (message) console.error(message);
  process.exit(status);
}

export async function tunnel(
  name: string,
  given: number | undefined,
  options: Selection & { localPort?: number },
): Promise<void> {
  // A port that is given is the server's, whichever service listens on it.
  const host = given === undefined ? selectService(name, options)[0] : selectOne(name, options);
  const { server } = host;
  const remotePort = given ?? host.release?.loopbackPorts?.[0];
  if (remotePort === undefined)
    throw new CroftError(`${name} has no default port. Give the port: croft tunnel ${name} PORT`);
  const client = await connect(host, CONNECT).catch((error: unknown) => {
    if (!(error instanceof ConnectError)) throw error;
    return end(UNREACHABLE, error.message);
  });
  client.on("close", () => end(UNREACHABLE, `The connection to ${server} was lost.`));

  const listener = createServer({ allowHalfOpen: true }, (socket) => {
    socket.on("error", () => socket.destroy());
    client.forwardOut(LOOPBACK, 0, LOOPBACK, remotePort, (error, channel) => {
      if (!error) return pipeline(socket, channel, socket, () => channel.close());
      console.error(`Nothing answers on port ${remotePort} of ${server}: ${error.message}`);
      return socket.destroy();
    });
  });
  await once(listener.listen(options.localPort ?? 0, LOOPBACK), "listening").catch((error: unknown) =>
    end(1, `Cannot listen on this machine: ${messageOf(error)}\n    fix: choose another --local-port`),
  );
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => end(0));

  const { port } = listener.address() as AddressInfo;
  if (options.json) console.log(JSON.stringify({ host: LOOPBACK, port, server, remotePort }));
  else console.log(`${LOOPBACK}:${port} forwards to port ${remotePort} of ${server}. Press Ctrl-C to stop.`);
}
