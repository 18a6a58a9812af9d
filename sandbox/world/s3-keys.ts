// Further keys in MinIO, as backups need one that nothing else has.
import { createCipheriv, pbkdf2Sync, randomBytes } from "node:crypto";
import { sign } from "aws4";
import { httpRequest } from "../../components/core/http";
import { SandboxError } from "../errors";

type Keys = { accessKey: string; secretKey: string };
type Root = Keys & { url: string; region: string; ca?: string };

/** MinIO's admin API takes a request that is encrypted with the caller's secret key, as the final piece of a `sio` stream. */
function encrypt(request: object, secretKey: string): Buffer {
  const [salt, nonce] = [randomBytes(32), randomBytes(8)];
  const key = pbkdf2Sync(secretKey, salt, 8192, 32, "sha256");
  const piece = (number: number, text: string, header: Buffer): Buffer => {
    const iv = Buffer.concat([nonce, Buffer.of(number, 0, 0, 0)]);
    const cipher = createCipheriv("aes-256-gcm", key, iv).setAAD(header);
    return Buffer.concat([cipher.update(text), cipher.final(), cipher.getAuthTag()]);
  };
  const [FINAL, PBKDF2_AES] = [0x80, 2];
  const header = Buffer.concat([Buffer.of(FINAL), piece(0, "", Buffer.of())]);
  return Buffer.concat([salt, Buffer.of(PBKDF2_AES), nonce, piece(1, JSON.stringify(request), header)]);
}

/** Adds a key, unless it is there. With no policy, it has the rights of the root keys. */
export async function addKey(root: Root, keys: Keys, policy?: object): Promise<void> {
  const call = (method: string, path: string, body?: Buffer): ReturnType<typeof httpRequest> => {
    const request = { host: new URL(root.url).host, path: `/minio/admin/v3/${path}`, method, body };
    const credentials = { accessKeyId: root.accessKey, secretAccessKey: root.secretKey };
    const { headers } = sign({ ...request, service: "s3", region: root.region }, credentials);
    return httpRequest(root.url + request.path, { method, headers, ca: root.ca, body });
  };
  if ((await call("GET", `info-service-account?accessKey=${keys.accessKey}`)).status === 200) return;
  const { status, body } = await call("PUT", "add-service-account", encrypt({ ...keys, policy }, root.secretKey));
  if (status !== 200) throw new SandboxError(`MinIO did not add a key: ${status} ${body}`);
}
