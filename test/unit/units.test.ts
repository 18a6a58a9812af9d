import { mistakes } from "../support/files";

const GB = /^write it as a whole number of GB, from 10 to \d+$/;

test.each([
  ["dataSize: 500MB", 'got "500MB", but must be a number', GB],
  ["dataSize: 5GB", "got 5, but must be at least 10", GB],
  ["backupSize: 16.5", "got 16.5, but must be a whole number", GB],
  ["backupFullRetentionDays: 7d", 'got "7d", but must be a number', /^write it as a whole number of days, 1 or more$/],
])("the fix for %s names the unit", (setting, message, fix) => {
  const config = `name: acme\nservices: [{ type: docker, name: web, image: "nginx:1.29", ${setting} }]`;
  expect(mistakes(config)).toMatchObject([{ message, fix: expect.stringMatching(fix) }]);
});
