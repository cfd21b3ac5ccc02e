// Runs as a thread for one life of a worker, so that a handler which blocks does not get it evicted.

import { workerData } from "node:worker_threads";
import { HeartbeatSender } from "./sender.js";

void new HeartbeatSender(workerData).run();
