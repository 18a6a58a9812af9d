// The one program that Croft's containers run. The build bundles it into a file that a ConfigMap can hold.
import { messageOf } from "../../core/errors";
import { RUN_FAILED } from "../native/coordinator-job";
import { type Task, TASK_VARIABLE } from "../native/jobs";
import { coordinate } from "./coordinator";
import { hook, parse } from "./modules";
import { fetchFiles, storeFiles } from "./transfer";

async function run(task: Task): Promise<number> {
  if (task.action === "coordinate") return (await coordinate(task.plan)) === "done" ? 0 : RUN_FAILED;
  if (task.action === "parse") await parse(task);
  else if (task.action === "hook") await hook(task);
  else await (task.action === "fetch" ? fetchFiles : storeFiles)(task);
  return 0;
}

// As a container's first process, it would otherwise ignore the signal.
process.on("SIGTERM", () => process.exit(143));

// A module may leave a connection open, so the process is ended.
run(JSON.parse(process.env[TASK_VARIABLE] ?? "{}") as Task).then(process.exit, (error: unknown) => {
  console.error(messageOf(error));
  process.exit(1);
});
