export { startDatabase, type TestDatabase } from "./database.js";
export { type CapturedJobs, captureEnqueued, type Expected } from "./enqueued.js";
