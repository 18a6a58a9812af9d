// From the start of an `up` until a new image answers over HTTPS, on booted guests.
import { setTimeout as sleep } from "node:timers/promises";
import { program } from "../support/shop";
import { buildImage, PLAIN_NODE, removeServers, request } from "../support/system";
import { SITE, Tenants } from "../support/tenants";
import { times } from "./configs";
import { inTurn, ratioRow, time } from "./measure";

/** A resource that has nothing to do with Croft, and changes with a variable. */
const TRIVIAL = `new (require("@pulumi/random").RandomBytes)("trivial", { length: 1, keepers: { n: process.env.TRIVIAL } });`;

let versions = 0;

/** An image that no host has yet. It answers with its version. */
async function newImage(): Promise<{ image: string; version: string }> {
  const version = `v${++versions}`;
  const command = ["sh", "-c", `echo ${version} >/tmp/index.html; trap exit TERM; httpd -f -p 8080 -h /tmp & wait`];
  return { image: await buildImage(`bench:${version}`, { command }), version };
}

/** A stack with that many stateless services on one server. */
async function deploy(name: string, count: number) {
  const team = new Tenants(name, PLAIN_NODE);
  team.project.write({ "index.js": `${program}\n${TRIVIAL}` });
  const { image } = await newImage();
  const site = () => ({ ...SITE, server: "main", stateless: true, image });
  team.services = Object.fromEntries(times(count, (index) => [`web-${index}`, site()]));
  const env = { TRIVIAL: "0" };
  await team.up({ env });
  await team.get("web-0");

  async function release(): Promise<number> {
    const { image, version } = await newImage();
    let up: Promise<unknown>;
    const seconds = await time(async () => {
      let ended = false;
      up = team.change("web-0", { image }, { env }).finally(() => (ended = true));
      for (let last = false; (await request(team.url("web-0"))).text.trim() !== version; await sleep(50)) {
        if (last) throw await up.then(() => new Error(`${version} does not answer.`));
        last = ended;
      }
    });
    await up;
    return seconds;
  }

  async function bare(): Promise<number> {
    const { image } = await newImage();
    const host = team.host("main");
    env.TRIVIAL = String(versions);
    const engine = await time(() => team.up({ env }));
    const docker = await time(() =>
      host.sh(`docker pull --quiet ${image}; docker run --detach --name bare --network host ${image}
        timeout 30 sh -c 'until curl --silent --fail http://127.0.0.1:8080/; do sleep 0.02; done'`),
    );
    await host.sh(`docker rm --force bare; docker image rm ${image}`);
    console.error(`a trivial up: ${engine}, a bare pull and start: ${docker}`);
    return engine + docker;
  }

  return { release, bare };
}

export async function measure(): Promise<string[][]> {
  const [few, many] = [await deploy("few", 2), await deploy("many", 20)];
  const { image, floor, among20, floorOf20 } = await inTurn(
    { image: few.release, floor: few.bare, among20: many.release, floorOf20: many.bare },
    9,
  );
  await removeServers();
  return [
    ratioRow("A new image until it answers, beside a trivial `up` and a bare pull and start", image, floor, "s", 1.3),
    ratioRow("Releasing one service among 20 on a server, beside one among 2", among20, image, "s", 1.5),
    ratioRow(
      "The same among 20, beside a trivial `up` of that stack and a bare pull and start",
      among20,
      floorOf20,
      "s",
    ),
  ];
}
