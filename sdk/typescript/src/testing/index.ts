export { startDatabase, type TestDatabase } from "./database.js";
export { type CapturedJobs, captureEnqueued, type Expected } from "./enqueued.js";
export { type JobRun, type RunJobOptions, runJob } from "./run-job.js";
export { workUntilEmpty } from "./work-until-empty.js";
