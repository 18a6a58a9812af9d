// What bad input and a dead store cost. Each row is the worst of its cases.
import assert from "node:assert/strict";
import net from "node:net";
import { provider } from "../../components/s3/bucket-provider";
import { resolveEndpoint } from "../../components/s3/references";
import { freePorts } from "../support";
import { answersOrRefuses, CASES } from "../support/fuzz";
import { REFUSALS } from "../support/refusals";
import { minio } from "../support/s3";
import { inTurn, limitRow, time } from "./measure";

async function refusals() {
  const worst = { seconds: 0, mebibytes: 0 };
  for (const [, run] of REFUSALS) {
    const { stderr, expected, usage } = await run();
    assert.match(stderr, expected);
    const { userCPUTime, systemCPUTime, maxRSS } = usage();
    worst.seconds = Math.max(worst.seconds, (userCPUTime + systemCPUTime) / 1e6);
    worst.mebibytes = Math.max(worst.mebibytes, maxRSS / 1024);
  }
  return worst;
}

async function parsers(): Promise<number> {
  let worst = 0;
  for (const [, run] of CASES) {
    run((work) => {
      const start = process.cpuUsage();
      answersOrRefuses(work);
      worst = Math.max(worst, process.cpuUsage(start).user / 1e6);
    });
  }
  return worst;
}

async function stores(): Promise<number> {
  const [closed, mute] = await freePorts(2);
  const server = net.createServer((socket) => socket.resume()).listen(mute, "127.0.0.1");
  const mistakes = [
    ...[closed, mute].map((port) => ({ url: `http://127.0.0.1:${port}`, ca: undefined })),
    ...[{ accessKey: "unknown" }, { secretKey: "wrong" }, { region: "mars-1" }, { ca: undefined }],
  ];
  const seconds = mistakes.map((mistake) => {
    const { url, region, ca, accessKey, secretKey } = { ...minio, ...mistake };
    const endpoint = resolveEndpoint({ url, region }, ca && { ca });
    const bucket = { bucketName: "bench", endpoint, ca, accessKey, secretKey, owner: "bench", onDelete: "delete" };
    return time(() => assert.rejects(provider.create(bucket)));
  });
  return Math.max(...(await Promise.all(seconds).finally(() => server.close())));
}

export async function measure(): Promise<string[][]> {
  const { refused } = await inTurn({ refused: refusals });
  const { parsed, failed } = await inTurn({ parsed: parsers, failed: stores });
  return [
    limitRow(
      "Refusing hostile input: processor time",
      refused.map(({ seconds }) => seconds),
      "s",
      5,
    ),
    limitRow(
      "Refusing hostile input: memory",
      refused.map(({ mebibytes }) => mebibytes),
      "MiB",
      1024,
    ),
    limitRow("The slowest call of a parser, given odd input", parsed, "s", 1),
    limitRow("Failing on a store that is dead, or has wrong settings", failed, "s", 10),
  ];
}
