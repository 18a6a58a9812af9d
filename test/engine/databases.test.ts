import fs from "node:fs";
import path from "node:path";
import { changes, createNamespace, createProject, getObject, sandboxEnv, secretData, uniqueName } from "../support";

const program = `
const k8s = require("@pulumi/kubernetes");
const pulumi = require("@pulumi/pulumi");
const { DatabaseSecret, loadConfig, Platform } = require("pulumi-croft");
const config = loadConfig("cloud.yaml", { environment: "test" });
config.externalDatabases[0].url = pulumi.secret("postgres://crm:hush%2Fhush@crm.example:6432/people?application_name=web");
const platform = new Platform("p", config);
const { namespace } = config;
const { workload } = new DatabaseSecret("owner", { service: platform.services.db, namespace, caFile: "/tls/db.pem" });
const { envFrom, volumeMounts, volumes, annotations } = workload;
new k8s.core.v1.PodTemplate("app", {
  metadata: { name: "app", namespace },
  template: { metadata: { annotations }, spec: { volumes, containers: [{ name: "app", image: "app:1", envFrom, volumeMounts }] } },
});
exports.credentials = platform.credentials.db;
`;

test("pods get a database's login as a Secret that rotates in place, and a service links to a foreign one", async () => {
  const [name, namespace] = [uniqueName("db"), await createNamespace()];
  const project = createProject({ name, program });
  const ca = sandboxEnv.CROFT_SANDBOX_S3_CA;
  const configure = (revision: number) => {
    const databases = [{ name: "shop", users: [{ name: "bi", read: true, revision }] }];
    const config = {
      ...{ name, namespace, createNamespace: false, protect: false },
      hosts: { renderTo: "hosts", backup: { enabled: false } },
      services: [
        { type: "postgresql", name: "db", databases, allowFrom: ["10.0.200.0/24"], rotation: { revision } },
        { type: "docker", name: "web", image: "web:1", stateless: true, links: ["crm"] },
      ],
      externalDatabases: [{ name: "crm", url: "${secret:crm}", ca }],
      databaseSecrets: [{ name: "bi", service: "db", user: "bi" }],
    };
    project.write({ "cloud.yaml": JSON.stringify(config) });
  };
  const hostFile = (service: string, file: string) =>
    fs.readFileSync(path.join(project.dir, "hosts", `${name}-test-${service}-0`, file), "utf8");
  const template = async () =>
    ((await getObject("v1", "PodTemplate", namespace, "app")) as { template?: object }).template;
  const uid = async () => (await getObject("v1", "Secret", namespace, "bi"))?.metadata.uid;
  async function expectLogin(): Promise<string> {
    const password = (await project.outputs<{ credentials: Record<string, string> }>()).credentials["bi/password"];
    const data = await secretData(namespace, "bi");
    expect(data).toEqual({
      DATABASE_URL: `postgresql://bi:${password}@${data?.DATABASE_HOST}:5432/shop?sslmode=verify-full&sslrootcert=/etc/croft/bi/ca.crt`,
      DATABASE_JDBC_URL: expect.stringMatching(
        `^jdbc:postgresql://10\\.0\\..*:5432/shop\\?user=bi&password=${password}&sslmode=verify-full&`,
      ),
      DATABASE_HOST: expect.stringMatching(/^10\.0\./),
      DATABASE_PORT: "5432",
      DATABASE_NAME: "shop",
      DATABASE_USER: "bi",
      DATABASE_PASSWORD: password,
      DATABASE_SSLMODE: "verify-full",
      DATABASE_CA_FILE: "/etc/croft/bi/ca.crt",
      DATABASE_CA_CERT: expect.stringContaining("BEGIN CERTIFICATE"),
    });
    for (const secret of [password, btoa(password), "hush"]) expect(project.stateText()).not.toContain(secret);
    return password;
  }

  configure(1);
  expect(changes((await project.preview()).steps)).toContain("create p-bi-content");
  await project.up();
  const first = { password: await expectLogin(), uid: await uid(), template: await template() };
  expect(await secretData(namespace, "owner")).toMatchObject({
    DATABASE_USER: "shop",
    DATABASE_CA_FILE: "/tls/db.pem",
  });
  expect(first.template).toMatchObject({
    spec: {
      containers: [{ envFrom: [{ secretRef: { name: "owner" } }], volumeMounts: [{ mountPath: "/tls/db.pem" }] }],
      volumes: [{ secret: { secretName: "owner", items: [{ key: "DATABASE_CA_CERT" }] } }],
    },
  });

  const resources = await project.resources();
  const step = resources.find(({ type }) => type.endsWith("PostgresqlUser"));
  expect(resources.find((it) => it.name === "p-bi-secret")?.dependencies).toContain(step?.urn);
  const files = resources.find((it) => it.name === "p-web-0-release")?.outputs.files as Record<
    string,
    { content: string }
  >;
  const caFile = Object.keys(files).find((file) => file.startsWith("/etc/croft/links/")) ?? "";
  expect(hostFile("web", caFile)).toBe(ca);
  const delivered = JSON.stringify(files);
  expect(delivered).toContain(
    `CRM_DATABASE_URL=postgresql://crm:hush%2Fhush@crm.example:6432/people?sslmode=verify-full&sslrootcert=${caFile}&application_name=web`,
  );
  expect(delivered).toContain('"DATABASE_PASSWORD=hush/hush');

  configure(2);
  const rotated = changes((await project.up()).steps);
  expect(rotated.filter((change) => /^\w+ p-bi-/.test(change))).toEqual(["update p-bi-content"]);
  expect(await expectLogin()).not.toBe(first.password);
  expect(await uid()).toBe(first.uid);
  expect(await template()).not.toEqual(first.template);
});
