import type { JobId } from "../database/types.js";

/** What a handler knows of its job. */
export interface Context {
  readonly id: JobId;
}
