// What a library caller gets: the validation of a config file, for outputs too.
import * as pulumi from "@pulumi/pulumi";
import { validateArgs } from "../../components/core/pulumi/arguments";
import { formatDuration, parseDuration } from "../../components/core/duration";
import { transformed } from "../../components/core/pulumi/transform";
import { bucketArgs } from "../../components/s3/bucket-schema";
import { secretArgs } from "../../components/secrets/schema";

const settled = (output: unknown) => new Promise((resolve) => (output as pulumi.Output<unknown>).apply(resolve));

test("plain mistakes come at once, with the component's name", () => {
  expect(() =>
    validateArgs('S3Bucket "a"', bucketArgs, { connection: "main", bucketName: "No", versionning: true }),
  ).toThrow(
    /^S3Bucket "a" has 2 mistakes:\nbucketName: got "No".*\nversionning: unknown key.*did you mean "versioning"/s,
  );
});

test("an output or a promise passes where a value could come from another resource", async () => {
  const { bucketName, connection } = validateArgs("a", bucketArgs, {
    bucketName: pulumi.output("logs"),
    connection: { host: Promise.resolve("s3") },
  });
  expect([await settled(bucketName), await settled(connection.host)]).toEqual(["logs", "s3"]);
});

test.each([
  [secretArgs, { keys: pulumi.output(["a"]) }],
  [secretArgs, { keys: ["a"], static: pulumi.output({ b: "c" }) }],
  [bucketArgs, { connection: { host: "a", management: pulumi.output({ host: "b" }) } }],
  [bucketArgs, { connection: "main", mode: pulumi.output("adopt") }],
])("an output is refused where it would decide which resources exist (%#)", (schema, args) => {
  expect(() => validateArgs("a", schema, args)).toThrow("decides which resources exist");
});

test("a transform merges maps, or edits a copy", () => {
  const args = { metadata: { labels: { a: "1" } }, list: [1] };
  expect(transformed<typeof args>({ metadata: { labels: { b: "2" } }, list: [2] }, "n", args, {})[1]).toEqual({
    metadata: { labels: { a: "1", b: "2" } },
    list: [2],
  });
  const [, edited, opts] = transformed<typeof args>(
    (given, options) => void ((given.metadata.labels.a = "3"), (options.protect = true)),
    "n",
    args,
    {},
  );
  expect([edited.metadata.labels.a, args.metadata.labels.a, opts.protect]).toEqual(["3", "1", true]);
});

test.each([
  ["30d", "30d"],
  ["720h", "30d"],
  ["30 days", "30d"],
  ["1h30m", "1h 30m"],
  ["1.5 Hours", "1h 30m"],
  ["2w", "14d"],
])("the duration %s is %s", (text, shown) => expect(formatDuration(parseDuration(text))).toBe(shown));

test.each(["30", "", "0s", "-1d", "1M", "1 month", "5ms", "1d junk", "1000y"])("%j is no duration", (text) =>
  expect(parseDuration(text)).toBeUndefined(),
);
