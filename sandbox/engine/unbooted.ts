import { Socket } from "node:net";
import { CroftError } from "../../components/core/errors";
import { readProject } from "../plugins/hcloud/project";

/**
 * Keeps this process from dialling the servers of a sandbox that boots none. Their addresses are made up, so a
 * connection would leave the machine, and then take minutes to time out.
 */
export function refuseUnbootedServers(sandbox: string): void {
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function (this: Socket, ...args: unknown[]): Socket {
    const [{ host } = {}] = args.flat() as { host?: string }[];
    if (host && readProject(sandbox).primaryIps.some(({ ipAddress }) => ipAddress === host)) {
      throw new CroftError(
        `No server boots in this sandbox, so there is nothing at ${host} to connect to.\n` +
          "    fix: set hosts.renderTo, to write each host's files to a folder; or use croft sandbox --boot",
      );
    }
    return Reflect.apply(connect, this, args) as Socket;
  };
}
