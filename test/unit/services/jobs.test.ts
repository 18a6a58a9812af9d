// Schedules, as systemd reads them, and what a job may put into its units.
import { formatProblem } from "../../../components/core/errors";
import { OWN_SLOT } from "../../../components/hosts/slot";
import { calendarsOf, parseSchedule } from "../../../components/services/docker/jobs/calendar";
import { jobsWorkload } from "../../../components/services/docker/jobs/workload";
import { dockerEntrySchema } from "../../../components/services/docker/schema";
import { mistakes } from "../../support/files";
import { textOf } from "../../support/workloads";

const web = (job: object) => ({
  ...{ type: "docker", name: "web", image: "a" },
  jobs: [{ name: "report", schedule: "@daily", command: ["a"], ...job }],
});
const said = (job: object) => mistakes(JSON.stringify({ name: "acme", services: [web(job)] })).map(formatProblem);

test.each([
  ["0 3 * * *", ["*-*-* 3:0:00 UTC"]],
  [" @weekly ", ["sun *-*-* 0:0:00 UTC"]],
  ["*/20\t9-11  * jan,JUL mon-fri", ["mon,tue,wed,thu,fri *-1,7-* 9,10,11:0,20,40:00 UTC"]],
  ["5/30 * * * 5-7", ["sun,fri,sat *-*-* *:5,35:00 UTC"]],
  ["0 0 1,15 * 1", ["*-*-1,15 0:0:00 UTC", "mon *-*-* 0:0:00 UTC"]],
  ["0 0 */10 * 1", ["mon *-*-1,11,21,31 0:0:00 UTC"]],
  ["0 0 1 * 0-6", ["*-*-1 0:0:00 UTC", "*-*-* 0:0:00 UTC"]],
])("%j is %j for systemd", (schedule, calendars) => {
  expect(calendarsOf(parseSchedule(schedule), "UTC")).toEqual(calendars);
});

test.each([
  [{ schedule: "0 3 * *" }, "must be a cron schedule"],
  [{ schedule: "0 0 3 * * *" }, "must be a cron schedule"],
  [{ schedule: "@reboot" }, "must be a cron schedule"],
  [{ schedule: "0 24 * * *" }, "must be a cron schedule"],
  [{ schedule: "0 3 * * *\nExecStart=/bin/id" }, "must be a cron schedule"],
  [{ schedule: "0 3 * * %n" }, "must be a cron schedule"],
  [{ schedule: "*/90 * * * *" }, "a step that is larger than its field's range"],
  [{ schedule: "0 0/48 * * *" }, "the count of the hour"],
  [{ schedule: "0 0 */45 * *" }, "the count of the day"],
  [{ schedule: "0 0 30,31 2 *" }, "must name a day that exists in one of its months"],
  [{ timeZone: "europe/berlin" }, "write Europe/Berlin"],
  [{ timeZone: "Europe/Atlantis" }, "a zone of the tz database"],
  [{ timeZone: "+01:00" }, "a zone of the tz database"],
  [{ timeZone: "UTC\nUnit=x" }, "a zone of the tz database"],
  [{ name: "a b" }, "lower-case letters"],
  [{ command: "bin/report --all" }, "like [bin/report, --all]"],
  [{ command: ["a", "${secret:token}"] }, "holds a secret"],
])("%j is refused", (job, words) => expect(said(job)).toEqual([expect.stringContaining(words)]));

test.each(["UTC", "Asia/Kolkata", "Europe/Kyiv", "America/Argentina/Buenos_Aires", "Etc/GMT+2"])(
  "the zone %s is accepted",
  (timeZone) => expect(said({ timeZone })).toEqual([]),
);

test.each(["*/60 * * * *", "0 */24 * * *"])("%j means what it says", (schedule) => {
  expect(said({ schedule })).toEqual([]);
});

test("a command is no part of a unit, and a schedule only as numbers", () => {
  const workloadOf = (job: object) => jobsWorkload(OWN_SLOT, dockerEntrySchema.parse(web(job))).files;
  const fileText = (files, end: string) => textOf(files.find(({ path }) => path.endsWith(end)));
  const command = ["$(id)", "%n", "a\nExecStart=/bin/id", "'\"\\"];
  const [plain, hostile] = [workloadOf({}), workloadOf({ command, schedule: "0\n0 * * *" })];
  for (const unit of ["@.service", "report.timer"]) expect(fileText(hostile, unit)).toBe(fileText(plain, unit));
  expect(JSON.parse(fileText(hostile, "job-report.json"))).toEqual(command);
});

test.each(["*/5 * * * *", "* * * * *", "@daily"])("the schedule %s without quotes is told to get them", (schedule) => {
  const config = `name: acme\nservices:\n  - type: docker\n    name: web\n    jobs:\n      - schedule: ${schedule}\n`;
  expect(mistakes(config).map(formatProblem)).toEqual([expect.stringContaining('quote a value that starts with "*"')]);
});
